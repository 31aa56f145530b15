// What a measure says of a pair. The host settles the doubtful ones.

const OUT = 0u;
const SURE = 1u;
const DOUBTFUL = 2u;
