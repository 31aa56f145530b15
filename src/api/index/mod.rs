//! An index that is built once and joined with often.

mod file;
mod query;

use std::marker::PhantomData;
use std::sync::Arc;

use super::engine::Engine;
use super::join::{Join, Task};
use crate::base::error::Result;
use crate::base::stats::Meter;
use crate::candidates::Query;
use crate::exec::Delivery;
use crate::measures::common::rule::Rule;
use crate::measures::common::typed::{Family, Measure, Predicate, widen};
use query::Indexed;

/// Items that are ready to be joined with. It owns them, and is cheap to clone.
///
/// Its device copy counts against the engine's budget, and is uploaded again if it was evicted.
///
/// ```
/// use simjoin::{Engine, Euclidean, Vectors};
///
/// let stops = Vectors::new(&[0.0, 10.0, 20.0], 1)?;
/// let index = Engine::new().index(&stops, Euclidean.within(2.0)).wait()?;
///
/// let here = Vectors::new(&[11.0], 1)?;
/// assert_eq!(index.join(&here).neighbors().wait()?.row(0), [1]);
/// let wider = index.with_predicate(Euclidean.within(9.0));
/// assert_eq!(wider.join(&here).neighbors().wait()?.row(0), [1, 2]);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone)]
pub struct Index<M: Measure> {
    engine: Engine,
    indexed: Indexed,
    predicate: Predicate<M>,
    metadata: Arc<[u8]>,
    family: PhantomData<M::Family>,
}

impl<M: Measure> Index<M> {
    /// Builds what the predicate needs of the index that `make` gives.
    fn ready<'a>(
        engine: &Engine,
        make: impl FnOnce(Engine) -> Result<Self> + Send + 'a,
    ) -> Task<'a, Self> {
        let owner = engine.clone();
        Task::new(engine, |abandoned| async move {
            let index = make(owner)?;
            let join = Join::new(&index.engine, index.own_query()).cancel_on(&abandoned);
            join.run(Delivery::Collected, Meter::default(), |it| Box::pin(it.prepare())).await?;
            Ok(index)
        })
    }

    /// A self-join that stands for any join with the index.
    fn own_query(&self) -> Box<dyn Query> {
        self.indexed.query(None, &Rule { own_radii: None, ..self.predicate.rule.clone() })
    }

    /// Joins each of `queries`, on the left, with the indexed items, on the right.
    pub fn join<'a>(&self, queries: &M::Items<'a>) -> Join<'a> {
        Join::new(&self.engine, self.indexed.query(Some(widen::<M>(queries)), &self.predicate.rule))
    }

    /// Joins the indexed items with themselves.
    pub fn self_join(&self) -> Join<'static> {
        Join::new(&self.engine, self.indexed.query(None, &self.predicate.rule))
    }

    /// The same items under another predicate. It replaces the whole of the old one, so repeat any
    /// periodic box, and keep a sphere's radius and order of columns. Under
    /// [`AnyMeasure`](crate::AnyMeasure), a predicate of another measure makes each join an error.
    ///
    /// Any threshold or k gives an exact result. On vectors, an index for the nearest serves any other
    /// k, and one for a radius serves those down to half of it; for another, the first join builds a
    /// structure, and the index keeps the last three of those. On strings, bits and sets, the index keeps what the last few thresholds needed.
    #[must_use]
    pub fn with_predicate(&self, predicate: Predicate<M>) -> Self {
        Self { predicate, ..self.clone() }
    }

    /// What its joins look for.
    pub fn predicate(&self) -> &Predicate<M> {
        &self.predicate
    }

    /// The same index with bytes of yours, such as the items' names, which are saved with it.
    ///
    /// ```
    /// use simjoin::{Engine, Levenshtein, Strings};
    ///
    /// let index = Engine::new().index(&Strings::new(&["Oslo"])?, Levenshtein.within(2)).wait()?;
    /// let named = index.with_metadata("capitals");
    /// assert_eq!((named.metadata(), named.predicate().threshold()), (&b"capitals"[..], 2.0));
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    #[must_use]
    pub fn with_metadata(&self, metadata: impl AsRef<[u8]>) -> Self {
        Self { metadata: metadata.as_ref().into(), ..self.clone() }
    }

    /// Those bytes; none unless they were set.
    pub fn metadata(&self) -> &[u8] {
        &self.metadata
    }

    /// The indexed items.
    pub fn items(&self) -> &M::Items<'static> {
        M::Family::narrow(&self.indexed.items).expect("an index has items of its measure's kind")
    }
}

impl<M: Measure> std::fmt::Debug for Index<M> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Index").field("predicate", &self.predicate).finish_non_exhaustive()
    }
}

impl Engine {
    /// Builds an index to join with many times. It copies borrowed items, and keeps shared ones.
    pub fn index<'a, M: Measure>(
        &self,
        items: &M::Items<'a>,
        predicate: Predicate<M>,
    ) -> Task<'a, Index<M>> {
        let items = widen::<M>(items);
        Index::ready(self, move |engine| {
            let indexed = Indexed::new(&items, &predicate.rule)?;
            Ok(Index { engine, indexed, predicate, metadata: Arc::default(), family: PhantomData })
        })
    }
}
