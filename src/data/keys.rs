//! The keys that divide the items of a join.

use std::sync::Arc;

use rayon::prelude::*;

use crate::base::error::{Error, Result};
use crate::base::source::checked_rows;
use crate::base::{column, headroom, runtime};

/// In place of the number of a row's key.
const MISSING: u32 = u32::MAX;

/// A key for each item, for [`Join::by`](crate::Join::by). They hold a copy of their input, sorted, so
/// build them once for many joins. Cheap to clone.
///
/// ```
/// let postcodes = simjoin::Keys::new(&[Some("0150"), None, Some("0150")])?;
/// assert_eq!(postcodes.len(), 3);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone)]
pub struct Keys(Arc<Sorted>);

struct Sorted {
    /// The different keys, ascending. A key's number is its place here.
    values: Values,
    numbers: Vec<u32>,
    /// The rows that have a key, by key and then by id, and where those of each key start.
    ids: Vec<u32>,
    starts: Vec<u32>,
}

enum Values {
    Integers(Vec<i128>),
    Texts(Vec<Box<str>>),
}

/// What [`Keys`] are made of: an integer, a text, or an `Option` of one, whose `None` is a missing key.
/// Integers of any two types compare by their values.
pub trait Key: sealed::Key + Sync {}

impl<K: sealed::Key + Sync + ?Sized> Key for K {}

mod sealed {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Value<'v> {
        Integer(i128),
        Text(&'v str),
    }

    pub trait Key {
        fn value(&self) -> Option<Value<'_>>;
    }

    macro_rules! keys {
        ($($($type:ty),* => |$it:ident| $value:expr;)*) => {$($(
            impl Key for $type {
                fn value(&self) -> Option<Value<'_>> {
                    let $it = self;
                    Some($value)
                }
            }
        )*)*};
    }

    keys! {
        i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |it| Value::Integer(*it as i128);
        str, String => |it| Value::Text(it);
    }

    impl<K: Key + ?Sized> Key for &K {
        fn value(&self) -> Option<Value<'_>> {
            (**self).value()
        }
    }

    impl<K: Key> Key for Option<K> {
        fn value(&self) -> Option<Value<'_>> {
            self.as_ref()?.value()
        }
    }
}

impl Keys {
    /// An item whose key is missing matches nothing. Texts are equal if their bytes are.
    ///
    /// # Errors
    /// If there are 2³² keys or more, or the host runs out of memory.
    pub fn new<K: Key>(keys: &[K]) -> Result<Self> {
        runtime::check_resources()?;
        let value = |id: u32| keys[id as usize].value();
        let rows = 0..checked_rows(keys.len())?;
        let mut ids = column::collect(rows.filter(|&id| value(id).is_some()))?;
        ids.par_sort_unstable_by(|&a, &b| value(a).cmp(&value(b)).then(a.cmp(&b)));
        let is_first =
            column::generate(ids.len(), |at| at == 0 || value(ids[at - 1]) != value(ids[at]))?;
        let mut starts =
            column::collect((0..ids.len() as u32).filter(|&at| is_first[at as usize]))?;
        let (mut integers, mut texts) = (Vec::new(), Vec::new());
        let different = starts.iter().filter_map(|&at| value(ids[at as usize]));
        let bytes = different.clone().map(|value| match value {
            sealed::Value::Integer(_) => 2 * size_of::<i128>(),
            sealed::Value::Text(text) => text.len() + 3 * size_of::<Box<str>>(),
        });
        headroom::check_for::<u8>(bytes.sum())?;
        different.for_each(|value| match value {
            sealed::Value::Integer(integer) => integers.push(integer),
            sealed::Value::Text(text) => texts.push(text.into()),
        });
        column::grow(&mut starts, 1)?;
        starts.push(ids.len() as u32);
        let mut numbers = column::filled(MISSING, keys.len())?;
        for (number, ends) in (0..).zip(starts.windows(2)) {
            let own = &ids[ends[0] as usize..ends[1] as usize];
            own.iter().for_each(|&id| numbers[id as usize] = number);
        }
        let values =
            if texts.is_empty() { Values::Integers(integers) } else { Values::Texts(texts) };
        Ok(Self(Arc::new(Sorted { values, numbers, ids, starts })))
    }

    /// The number of items, those whose key is missing included.
    pub fn len(&self) -> usize {
        self.0.numbers.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Equal only for two rows that have the same key.
    pub(crate) fn number_of(&self, id: u32) -> Option<u32> {
        Some(self.0.numbers[id as usize]).filter(|&number| number != MISSING)
    }

    /// Keys that divide the rows `ids` as these do.
    pub(crate) fn only(&self, ids: &[u32]) -> Result<Self> {
        Self::new(&column::collect(ids.iter().map(|&id| self.number_of(id)))?)
    }

    fn count(&self) -> usize {
        self.0.starts.len() - 1
    }

    fn rows_of(&self, number: usize) -> &[u32] {
        let Sorted { ids, starts, .. } = &*self.0;
        &ids[starts[number] as usize..starts[number + 1] as usize]
    }

    /// The left and the right rows of each key that both sides have, ascending.
    pub(crate) fn shared_with<'k>(&'k self, right: &'k Self) -> Result<Vec<[&'k [u32]; 2]>> {
        let own = &self.0.values;
        let place = |number: usize| match (own, &right.0.values) {
            _ if Arc::ptr_eq(&self.0, &right.0) => Some(number),
            (Values::Integers(own), Values::Integers(theirs)) => {
                theirs.binary_search(&own[number]).ok()
            }
            (Values::Texts(own), Values::Texts(theirs)) => theirs.binary_search(&own[number]).ok(),
            _ => None,
        };
        let is_mixed = std::mem::discriminant(own) != std::mem::discriminant(&right.0.values);
        if is_mixed && self.count() > 0 && right.count() > 0 {
            let message = "the keys of one side are integers, and those of the other texts";
            return Err(Error::invalid_input(message));
        }
        let places =
            column::generate(self.count(), |it| place(it).map_or(MISSING, |at| at as u32))?;
        let shared = places.into_iter().enumerate().filter(|&(_, place)| place != MISSING);
        column::collect(
            shared.map(|(own, place)| [self.rows_of(own), right.rows_of(place as usize)]),
        )
    }
}

impl std::fmt::Debug for Keys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Keys({} different, for {} items)", self.count(), self.len())
    }
}
