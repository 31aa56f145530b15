// For callers' shaders: walks the neighbours of a point in a recorded frame, with no list.

#include candidates/frames/around.wgsl
#include candidates/frames/scale.wgsl

var<storage> records: array<vec4u>;

struct Cursor {
    centre: vec3f,
    shift: vec3f,
    // Those still to be begun.
    images: u32,
    own_id: u32,
    cell: array<u32, AXES>,
    row: u32,
    at: u32,
    end: u32,
}

struct SimjoinVisit {
    id: u32,
    offset: vec3f,
    distance: f32,
    cursor: Cursor,
}

fn begin_visit(centre: vec3f, own_id: u32, usable: bool) -> SimjoinVisit {
    let images = select(0u, images_of(centre) - 1u, usable);
    let cursor = Cursor(centre, vec3f(), images, own_id, cell_of(centre), select(ROWS, 0u, usable), 0u, 0u);
    return SimjoinVisit(0u, vec3f(), 0.0, cursor);
}

fn simjoin_point_count() -> u32 {
    return frame.point_count;
}

fn simjoin_visit_point(id: u32) -> SimjoinVisit {
    let record = records[min(id, grid.len - 1u)];
    return begin_visit(position_of(record), id, record.w == id && id != NO_POINT);
}

fn simjoin_visit_position(position: vec3f) -> SimjoinVisit {
    let bits = select(vec3u(), bitcast<vec3u>(position), vec3u(0u, 1u, 2u) < vec3u(AXES));
    let usable = is_usable(bits);
    return begin_visit(scaled(select(vec3u(), bits, usable)), NO_POINT, usable);
}

fn simjoin_next(visit: ptr<function, SimjoinVisit>) -> bool {
    var cursor = (*visit).cursor;
    var found = false;
    while !found && (cursor.at < cursor.end || cursor.row < ROWS || cursor.images != 0u) {
        if cursor.at < cursor.end {
            let other = sorted_records[cursor.at];
            let difference = position_of(other) - (cursor.centre + cursor.shift);
            let squared = dot(difference, difference);
            found = squared <= frame.threshold && other.w != cursor.own_id
                && (frame.reach == 0.0 || is_nearest_image(cursor.centre, cursor.shift, position_of(other)));
            if found {
                (*visit).id = other.w;
                (*visit).offset = difference / frame.scale;
                (*visit).distance = select(0.0, sqrt(squared) / frame.scale, squared > 0.0);
            }
            cursor.at++;
        } else if cursor.row < ROWS {
            let range = row_points(cursor.cell, cursor.row);
            cursor.at = range.x;
            cursor.end = range.y;
            cursor.row++;
        } else {
            cursor.shift = shift_of(firstTrailingBit(cursor.images));
            cursor.images &= cursor.images - 1u;
            cursor.cell = cell_of(cursor.centre + cursor.shift);
            cursor.row = 0u;
        }
    }
    (*visit).cursor = cursor;
    return found;
}
