// Room in a batch for what a workgroup found, by one atomic addition.

#include gpu/dispatch.wgsl
#include gpu/group_scan.wgsl
#include exec/batch.wgsl

// A thread's contribution to the scan: a flag that it has a run, above its number of ids.
const ONE_RUN = 1u << 24u;

struct Reservation {
    first_run: u32,
    first_id: u32,
    fits: u32,
}

var<workgroup> reservation: Reservation;

fn reserve_for_group(total: u32) -> Reservation {
    let matches = total % ONE_RUN;
    if total == 0u {
        return Reservation();
    }
    let start = atomicAdd(&status.matches[0], matches);
    let wrapped = start + matches < start;
    if wrapped {
        atomicAdd(&status.matches[1], 1u);
    }
    let fits = !wrapped && start + matches <= batch.id_capacity;
    return Reservation(atomicAdd(&status.runs, total / ONE_RUN), start, u32(fits));
}

// All threads call this together, and each gets the place of its own run and ids.
fn reserve(lane: u32, has_run: bool, ids: u32) -> Reservation {
    let scanned = group_scan(lane, select(0u, ONE_RUN + ids, has_run));
    if lane == 0u {
        reservation = reserve_for_group(scanned.total);
    }
    let all = workgroupUniformLoad(&reservation);
    return Reservation(all.first_run + scanned.before / ONE_RUN, all.first_id + scanned.before % ONE_RUN, all.fits);
}
