// The edit distance with swaps of neighbours.

const SWAPS = true;

#include measures/myers.wgsl
