//! Sets that are only worth knowing while they are tiny.

/// A set of up to two nodes, or else just "many".
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Few([u32; 2]);

impl Few {
    pub const NONE: Few = Few([u32::MAX; 2]);
    const MANY: Few = Few([0; 2]);

    pub(super) fn one(id: u32) -> Few {
        Few([id, u32::MAX])
    }

    #[inline]
    pub fn union(self, other: Few) -> Few {
        if self == other || other == Few::NONE || self == Few::MANY {
            return self;
        }
        let Some(mut ids) = other.ids() else {
            return other;
        };
        ids.try_fold(self, |few, id| match few.0 {
            ids if ids.contains(&id) => Some(few),
            [first, u32::MAX] => Some(Few([first.min(id), first.max(id)])),
            _ => None,
        })
        .unwrap_or(Few::MANY)
    }

    pub fn may_contain(self, id: u32) -> bool {
        self == Few::MANY || self.0.contains(&id)
    }

    /// `None` if there are many.
    pub fn ids(self) -> Option<impl Iterator<Item = u32> + Clone> {
        (self != Few::MANY).then(|| self.0.into_iter().filter(|&id| id != u32::MAX))
    }
}
