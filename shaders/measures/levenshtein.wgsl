// The edit distance.

const SWAPS = false;

#include measures/myers.wgsl
