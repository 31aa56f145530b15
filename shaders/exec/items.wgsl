// The work of a batch: an item for each workgroup.

#include gpu/dispatch.wgsl
#include exec/batch.wgsl

// A tile of queries, against candidates `skip` to `skip + take` of each.
struct Item {
    tile: u32,
    skip: u32,
    take: u32,
}

var<storage> items: array<Item>;

// A surplus workgroup gets an item that takes nothing.
fn item_of(invocation: Invocation) -> Item {
    var item = items[min(group_number(invocation), batch.item_count - 1u)];
    item.take = select(0u, item.take, group_number(invocation) < batch.item_count);
    return item;
}
