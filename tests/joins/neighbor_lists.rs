//! Neighbour lists for simulation.

use std::array::from_fn;

use fastrand::Rng;
use simjoin::{Atoms, Cell, Engine, ErrorKind};

use crate::bad_input::assert_error;
use crate::setups::{SETUPS, table_setups};

type Vector = [f64; 3];
type Entry = (u32, u32, [i32; 3], u64);

const TRICLINIC: [Vector; 3] = [[4.0, 0.3, -0.2], [2.9, 3.1, 0.4], [-1.7, 1.2, 3.6]];
const CUBE: [Vector; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

#[derive(Clone, Copy)]
struct System {
    vectors: [Vector; 3],
    periodic: [bool; 3],
}

/// Tries every shift of up to `most` cells. A match at that limit fails, since there may be more beyond.
fn naive(
    positions: &[Vector],
    batch: &[u32],
    systems: &[System],
    cutoff: f64,
    most: i32,
) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (i, j) in (0..positions.len()).flat_map(|i| (0..positions.len()).map(move |j| (i, j))) {
        let System { vectors: [a, b, c], periodic } = systems[batch[i] as usize];
        let range = |axis: usize| if periodic[axis] { -most..=most } else { 0..=0 };
        let shifts =
            range(0).flat_map(|u| range(1).flat_map(move |v| range(2).map(move |w| [u, v, w])));
        for shift in shifts.take_while(|_| batch[i] == batch[j]) {
            let [u, v, w] = shift.map(f64::from);
            let [x, y, z] = from_fn(|at| {
                positions[j][at] - positions[i][at] + (u * a[at] + v * b[at] + w * c[at])
            });
            let distance = (x * x + y * y + z * z).sqrt();
            if distance <= cutoff && (i != j || shift != [0; 3]) {
                assert!(shift.iter().all(|it| it.abs() < most));
                entries.push((i as u32, j as u32, shift, distance.to_bits()));
            }
        }
    }
    entries
}

fn entries(engine: &Engine, atoms: &Atoms, cutoff: f64) -> (Vec<Entry>, u64) {
    let list = engine.neighbor_list(atoms, cutoff).wait().unwrap();
    let entry = |at: usize| {
        (list.left()[at], list.right()[at], list.shifts()[at], list.distances()[at].to_bits())
    };
    ((0..list.len()).map(entry).collect(), list.stats().gpu_batches())
}

fn check(
    positions: &[Vector],
    batch: &[u32],
    systems: &[System],
    cutoff: f64,
    most: i32,
) -> Vec<Entry> {
    let expected = naive(positions, batch, systems, cutoff, most);
    let cells: Vec<Cell> =
        systems.iter().map(|it| Cell::new(it.vectors, it.periodic).unwrap()).collect();
    let atoms = match cells[..] {
        [cell] => Atoms::new(positions).unwrap().in_cell(cell),
        _ => Atoms::new(positions).unwrap().in_systems(batch, &cells).unwrap(),
    };
    for setup in table_setups() {
        let (found, gpu_batches) = entries(&setup.engine, &atoms, cutoff);
        assert!(
            found == expected,
            "{}: {} entries for {}",
            setup.name,
            found.len(),
            expected.len()
        );
        assert!(expected.is_empty() || (gpu_batches > 0) == setup.budget.is_some());
    }
    expected
}

fn check_one(positions: &[Vector], system: System, cutoff: f64, most: i32) -> Vec<Entry> {
    check(positions, &vec![0; positions.len()], &[system], cutoff, most)
}

fn scattered(seed: u64, count: usize, extent: f64) -> Vec<Vector> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|_| from_fn(|_| (random.f64() - 0.5) * extent)).collect()
}

#[test]
fn a_triclinic_cell_that_is_periodic_on_any_of_its_axes() {
    let positions = scattered(1, 9, 12.0);
    for axes in 0..8 {
        let system = System { vectors: TRICLINIC, periodic: from_fn(|axis| axes >> axis & 1 == 1) };
        assert!(check_one(&positions, system, 6.5, 12).len() > 10);
    }
}

#[test]
fn an_open_axis_may_have_any_vector() {
    let positions = scattered(2, 8, 5.0);
    let slab = |third| System {
        vectors: [TRICLINIC[0], TRICLINIC[1], third],
        periodic: [true, true, false],
    };
    let usual = check_one(&positions, slab(TRICLINIC[2]), 5.0, 9);
    for third in [[0.0; 3], TRICLINIC[0]] {
        assert_eq!(check_one(&positions, slab(third), 5.0, 9), usual);
    }
}

#[test]
fn an_atoms_own_images_count_at_exactly_the_cutoff() {
    let cube = System { vectors: CUBE, periodic: [true; 3] };
    for (cutoff, count) in
        [(0.0, 0), (1f64.next_down(), 0), (1.0, 6), (2f64.sqrt(), 18), (5.0, 514)]
    {
        assert_eq!(check_one(&[[0.3, -7.1, 1e6]], cube, cutoff, 7).len(), count);
    }
    assert_eq!(check_one(&[[0.0; 3], [1.0, 0.0, -2.0]], cube, 0.0, 4).len(), 2);
}

#[test]
fn pairs_at_the_cutoff_to_the_last_bit_far_from_the_origin() {
    let positions: Vec<Vector> =
        scattered(3, 6, 4.0).iter().map(|it| it.map(|it| it + 3e8)).collect();
    let system = System { vectors: TRICLINIC, periodic: [true; 3] };
    for &(.., bits) in check_one(&positions, system, 4.0, 7).iter().step_by(40) {
        let [at, below] =
            [bits, bits - 1].map(|it| check_one(&positions, system, f64::from_bits(it), 7).len());
        assert!(at >= below + 2);
    }
}

#[test]
fn a_cell_that_is_far_from_reduced() {
    let vectors = [[1.0, 0.0, 0.0], [9.0, 0.7, 0.0], [0.0, 0.0, 30.0]];
    assert!(
        check_one(
            &scattered(4, 3, 1.0),
            System { vectors, periodic: [true, true, false] },
            2.0,
            60
        )
        .len()
            > 50
    );
}

#[test]
fn many_systems_in_any_order_with_cells_of_their_own() {
    let (mut random, mut positions) = (Rng::with_seed(5), scattered(5, 240, 5.0));
    positions[3] = [1e7, 0.0, 0.0];
    let system = |number: usize| System {
        vectors: TRICLINIC.map(|vector| vector.map(|it| it * (1.0 + number as f64 / 9.0))),
        periodic: from_fn(|axis| (number >> axis) & 1 == 1),
    };
    let mut batch: Vec<u32> = (0..240).map(|_| random.u32(..39)).collect();
    batch[3] = 0;
    assert!(check(&positions, &batch, &Vec::from_iter((0..40).map(system)), 4.0, 7).len() > 500);
}

#[test]
fn no_atoms_and_a_list_that_is_awaited() {
    assert!(check_one(&[], System { vectors: CUBE, periodic: [true; 3] }, 1.0, 1).is_empty());
    let task = SETUPS[0].engine.neighbor_list(&Atoms::shared(vec![[0.0; 3]; 2]).unwrap(), 1.0);
    assert_eq!(pollster::block_on(task.into_future()).unwrap().into_parts().right, [1, 0]);
}

#[test]
fn bad_input_names_its_cause() {
    let [a, b, _] = TRICLINIC;
    for (vectors, periodic, words) in [
        ([a, b, from_fn(|at| a[at] - b[at])], [true; 3], "linearly dependent"),
        ([a, b, a.map(|it| -2.0 * it)], [true, false, true], "linearly dependent"),
        ([a, [0.0; 3], b], [true; 3], "vector 1 is periodic"),
        ([a, b, [f64::NAN; 3]], [true; 3], "vector 2 is periodic"),
    ] {
        assert_error(Cell::new(vectors, periodic), ErrorKind::InvalidInput, words);
    }
    assert_error(Atoms::new(&[[0.0; 3], [f64::NAN; 3]]), ErrorKind::InvalidInput, "row 1");
    let (cube, two) =
        (Cell::new(CUBE, [true; 3]).unwrap(), Atoms::new(&[[0.0; 3], [1e9; 3]]).unwrap());
    assert_error(
        two.clone().in_systems(&[0], &[cube]),
        ErrorKind::InvalidInput,
        "1 atoms have a system",
    );
    assert_error(
        two.clone().in_systems(&[0, 1], &[cube]),
        ErrorKind::InvalidInput,
        "row 1 holds the system 1",
    );

    let (engine, one) = (&SETUPS[0].engine, Atoms::new(&[[0.0; 3]]).unwrap().in_cell(cube));
    assert_error(
        engine.neighbor_list(&two.in_cell(cube), 1.0).wait(),
        ErrorKind::InvalidInput,
        "row 1",
    );
    for (cutoff, words) in
        [(-1.0, "from 0"), (f64::NAN, "from 0"), (f64::INFINITY, "from 0"), (1e4, "8e12 images")]
    {
        assert_error(engine.neighbor_list(&one, cutoff).wait(), ErrorKind::InvalidOption, words);
    }
    let small = Engine::builder().host_limit(1 << 20).build().unwrap();
    assert_error(small.neighbor_list(&one, 50.0).wait(), ErrorKind::ResultTooLarge, "host limit");
}
