//! Large host arrays. Fresh pages cost more than the copies that fill them, so these ask for huge
//! pages and fault them in on all cores. A failed allocation is an error, never an abort.

use std::mem::MaybeUninit;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::error::{Error, Result};
use super::headroom;

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// Allocators take so much straight from the system, whose pages are zeroed already.
const LEAST_FRESH_BYTES: usize = 32 << 20;
/// Filling less takes one thread no longer than waking another.
const LEAST_SHARED_BYTES: usize = 256 << 10;

/// Makes room for `capacity` elements in all, without touching it.
pub fn reserve<T>(column: &mut Vec<T>, capacity: usize) -> Result<()> {
    if capacity <= column.capacity() {
        return Ok(());
    }
    headroom::check_for::<T>(capacity - column.capacity())?;
    column.try_reserve_exact(capacity - column.len()).map_err(|_| refusal::<T>(capacity))?;
    #[cfg(target_os = "linux")]
    advise_huge_pages(column);
    Ok(())
}

/// Makes room for `more` elements, with growth that is amortised as a push's is.
#[inline]
pub fn grow<T>(column: &mut Vec<T>, more: usize) -> Result<()> {
    if more <= column.capacity() - column.len() {
        return Ok(());
    }
    headroom::check_for::<T>(more.max(column.capacity()))?;
    column.try_reserve(more).map_err(|_| refusal::<T>(column.len().saturating_add(more)))
}

/// A column of `len` copies of `element`, which this thread fills.
pub fn filled<T: Clone>(element: T, len: usize) -> Result<Vec<T>> {
    collect(std::iter::repeat_n(element, len))
}

/// As [`Iterator::collect`]. It reserves the iterator's lower bound at once.
pub fn collect<T>(elements: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let (mut elements, mut column) = (elements.into_iter(), Vec::new());
    let least = elements.size_hint().0;
    reserve(&mut column, least)?;
    column.extend(elements.by_ref().take(least));
    for element in elements {
        grow(&mut column, 1)?;
        column.push(element);
    }
    Ok(column)
}

fn refusal<T>(len: usize) -> Error {
    headroom::refusal((len as u64).saturating_mul(size_of::<T>() as u64))
}

#[cfg(target_os = "linux")]
fn advise_huge_pages<T>(column: &mut Vec<T>) {
    let bytes = column.capacity() * size_of::<T>();
    if bytes >= 2 * HUGE_PAGE {
        // Rounding outward keeps the allocator's mapping in one piece, so it can grow in place.
        let lead = column.as_ptr().addr() % PAGE;
        let start = column.as_mut_ptr().wrapping_byte_sub(lead).cast();
        // SAFETY: this advice changes neither the contents nor the protection of any page, and
        // the kernel rejects a range that it does not like.
        unsafe { libc::madvise(start, lead + bytes, libc::MADV_HUGEPAGE) };
    }
}

/// Faults in each huge page from one thread. Threads that race for a page each clear a copy.
pub fn touch<T: Zeroable + Send>(room: &mut [MaybeUninit<T>]) {
    touch_with(room, |element| _ = element.write(T::zeroed()));
}

fn touch_with<T: Send>(room: &mut [T], write: impl Fn(&mut T) + Sync) {
    let per_huge_page = HUGE_PAGE / size_of::<T>();
    if room.len() < per_huge_page {
        return;
    }
    let lead = room.as_ptr().addr().wrapping_neg() % HUGE_PAGE / size_of::<T>();
    room[lead..].par_chunks_mut(per_huge_page).with_max_len(1).for_each(|pages| {
        pages.iter_mut().step_by(PAGE / size_of::<T>()).for_each(&write);
    });
}

/// An empty column with touched room for `len` elements.
pub fn with_room<T: Zeroable + Send>(len: usize) -> Result<Vec<T>> {
    let mut column = Vec::new();
    reserve(&mut column, len)?;
    touch(&mut column.spare_capacity_mut()[..len]);
    Ok(column)
}

/// A column whose element `i` is `element(i)`.
pub fn generate<T: Zeroable + Send>(
    len: usize,
    element: impl Fn(usize) -> T + Sync + Send,
) -> Result<Vec<T>> {
    let mut column = with_room(len)?;
    column.par_extend((0..len).into_par_iter().with_min_len(4096).map(element));
    Ok(column)
}

pub fn zeroed<T: Zeroable + Send>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    if bytes < LEAST_SHARED_BYTES {
        return collect(std::iter::repeat_with(T::zeroed).take(len));
    }
    if bytes < LEAST_FRESH_BYTES {
        return generate(len, |_| T::zeroed());
    }
    headroom::check_for::<T>(len)?;
    let mut column = bytemuck::try_zeroed_vec(len).map_err(|()| refusal::<T>(len))?;
    #[cfg(target_os = "linux")]
    advise_huge_pages(&mut column);
    touch_with(&mut column, |element| *element = T::zeroed());
    Ok(column)
}

/// Cuts consecutive pieces of the given lengths from `slice`, for threads to fill.
pub fn cut<T>(mut slice: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let cut_next = |len| slice.split_off_mut(..len).expect("the lengths fit the slice");
    lengths.into_iter().map(cut_next).collect()
}

/// Asks for the cache line at any address, on processors that can be asked.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    _ = address;
}

/// How many of `len` items a thread takes at a time: at most `most`, and few enough to use every
/// core if the items are few and large.
pub fn share_of(len: usize, most: usize) -> usize {
    (len / (4 * rayon::current_num_threads())).clamp(1, most.max(1))
}
