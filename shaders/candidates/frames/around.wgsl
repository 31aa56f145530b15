// The points of a recorded frame around a position.

#include candidates/frames/images.wgsl
#include candidates/vectors/grid_lookup.wgsl

var<storage> sorted_records: array<vec4u>;

fn cell_of(position: vec3f) -> array<u32, AXES> {
    var cell: array<u32, AXES>;
    #for a AXES
    cell[$a] = cell_along($au, position[$a]);
    #endfor
    return cell;
}

fn position_of(record: vec4u) -> vec3f {
    return bitcast<vec3f>(record.xyz);
}
