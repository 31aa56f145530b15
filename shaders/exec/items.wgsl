// The work of a batch: an item for each workgroup.

#include gpu/dispatch.wgsl
#include exec/batch.wgsl

var<storage> items: array<Item>;

// A surplus workgroup gets an item that takes nothing.
fn item_of(invocation: Invocation) -> Item {
    var item = items[min(group_number(invocation), batch.item_count - 1u)];
    item.take = select(0u, item.take, group_number(invocation) < batch.item_count);
    return item;
}
