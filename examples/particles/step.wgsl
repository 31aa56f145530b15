// Moves each particle by the pull and push of its neighbours. simjoin's visit functions precede this.

struct Particle {
    position: vec2f,
    velocity: vec2f,
}

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;

override RADIUS: f32;
override KINDS: u32;
// Nearer than this share of the radius, all particles repel.
const CORE = 0.35;

// Each kind clings to its own, chases the next and shuns the rest.
fn attraction(own: u32, other: u32) -> f32 {
    if own == other {
        return 1.0;
    }
    return select(-0.5, 0.35, (own + 1u) % KINDS == other);
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) thread: vec3u) {
    let id = thread.x;
    if id >= simjoin_point_count() {
        return;
    }
    var force = vec2f();
    var visit = simjoin_visit_point(id);
    while simjoin_next(&visit) {
        let share = visit.distance / RADIUS;
        let pull = attraction(id % KINDS, visit.id % KINDS) * (1.0 - abs(2.0 * share - 1.0 - CORE) / (1.0 - CORE));
        force += visit.offset.xy / max(visit.distance, 1e-9) * select(pull, 3.0 * (share / CORE - 1.0), share < CORE);
    }
    let velocity = 0.7 * particles[id].velocity + 0.004 * RADIUS * force;
    // Visits read a snapshot, so moving a particle in place races with nothing.
    particles[id] = Particle(clamp(particles[id].position + velocity, vec2f(0.0), vec2f(1.0)), velocity);
}
