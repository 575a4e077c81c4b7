//! Typed ids, and the tables that they index.
//!
//! An id is a 32-bit place in a table. Each kind of table has a type of id to
//! itself, so that the id of a site can't be taken for a row or a slot.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Entity: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares a type of id, which prints as its prefix and then its number.
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $crate::entity::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                $name(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    };
}

pub(crate) use entity;

/// A vector that only ids of type `I` can index.
#[derive(Debug, Clone)]
pub struct EntityVec<I, T> {
    items: Vec<T>,
    id: PhantomData<I>,
}

impl<I: Entity, T> EntityVec<I, T> {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.items.get(id.index())
    }

    /// The id that the next item will get.
    pub fn next_id(&self) -> I {
        I::new(self.items.len())
    }

    pub fn push(&mut self, item: T) -> I {
        let id = self.next_id();
        self.items.push(item);
        id
    }

    /// The ids that it has now. Items may be added meanwhile.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + use<I, T> {
        (0..self.items.len()).map(I::new)
    }

    pub fn values(&self) -> std::slice::Iter<'_, T> {
        self.items.iter()
    }

    pub fn values_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.items.iter_mut()
    }

    pub fn into_values(self) -> std::vec::IntoIter<T> {
        self.items.into_iter()
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.ids().zip(&self.items)
    }

    /// A table with the same ids.
    pub fn map<U>(&self, of: impl FnMut(&T) -> U) -> EntityVec<I, U> {
        self.items.iter().map(of).collect()
    }
}

impl<I, T> Default for EntityVec<I, T> {
    fn default() -> Self {
        EntityVec::from_iter([])
    }
}

impl<I, T> FromIterator<T> for EntityVec<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        EntityVec {
            items: items.into_iter().collect(),
            id: PhantomData,
        }
    }
}

impl<I: Entity, T> Index<I> for EntityVec<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.items[id.index()]
    }
}

impl<I: Entity, T> IndexMut<I> for EntityVec<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.items[id.index()]
    }
}
