// The images of a position in a periodic box. An image's number has a digit in base 3 for each axis:
// 1 adds the box's length, and 2 takes it away. An open frame has only image 0.

#include candidates/frames/frame.wgsl

// A bit for each image that may have neighbours.
fn images_of(position: vec3f) -> u32 {
    let is_periodic = frame.period > vec3f();
    // Beyond the middle of the box, the image on the other side is nearer.
    let reach = min(vec3f(frame.reach), 0.50001 * frame.period);
    let low = vec3u(is_periodic & (position <= reach)) << vec3u(1u, 3u, 9u);
    let high = vec3u(is_periodic & (frame.period - position <= reach)) << vec3u(2u, 6u, 18u);
    let along = vec3u(1u) + low + high;
    return along.x * along.y * along.z;
}

fn shift_of(image: u32) -> vec3f {
    let digits = vec3u(image, image / 3u, image / 9u) % vec3u(3u);
    return select(select(vec3f(), frame.period, digits == vec3u(1u)), -frame.period, digits == vec3u(2u));
}

// Whether the image with this `shift` is the one that is nearest to `other`. Just one is.
fn is_nearest_image(position: vec3f, shift: vec3f, other: vec3f) -> bool {
    let direct = other - position;
    return all(shift == select(vec3f(), sign(direct) * frame.period, 2.0 * abs(direct) > frame.period));
}
