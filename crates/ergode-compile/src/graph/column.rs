//! A list of scalars that takes no room while it is regular.

use std::rc::Rc;

use crate::value::{Scalar, SiteId, Symbol};

/// Equal lists have equal representations: always the first of these that fits.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub enum Column {
    #[default]
    Empty,
    /// One scalar, repeated.
    Uniform {
        scalar: Scalar,
        len: usize,
    },
    /// Evenly spaced rows of one site.
    Run {
        first: Symbol,
        step: i64,
        len: usize,
    },
    /// Any rows of one site.
    Rows {
        site: SiteId,
        rows: Vec<u32>,
    },
    /// Shared, so that a loop over a whole site need not copy them.
    Numbers(Rc<Vec<Scalar>>),
    Mixed(Vec<Scalar>),
}

impl Column {
    /// Some rows of a site.
    pub fn of_rows(site: SiteId, rows: impl Iterator<Item = usize>) -> Column {
        rows.map(|row| Symbol::new(site, row).into()).collect()
    }

    /// The first `len` rows of a site.
    pub fn whole(site: SiteId, len: usize) -> Column {
        let first = Symbol::new(site, 0);
        match len {
            0 => Column::Empty,
            1 => Column::Uniform {
                scalar: first.into(),
                len,
            },
            _ => Column::Run {
                first,
                step: 1,
                len,
            },
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Column::Empty => 0,
            Column::Uniform { len, .. } | Column::Run { len, .. } => *len,
            Column::Rows { rows, .. } => rows.len(),
            Column::Numbers(scalars) => scalars.len(),
            Column::Mixed(scalars) => scalars.len(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Scalar {
        match self {
            Column::Empty => unreachable!("an empty column has no elements"),
            Column::Uniform { scalar, .. } => *scalar,
            Column::Run { first, step, .. } => Symbol {
                row: (i64::from(first.row) + step * index as i64) as u32,
                ..*first
            }
            .into(),
            Column::Rows { site, rows } => Symbol {
                site: *site,
                row: rows[index],
            }
            .into(),
            Column::Numbers(scalars) => scalars[index],
            Column::Mixed(scalars) => scalars[index],
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Scalar> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The rows that the symbols among the elements refer to.
    pub fn rows(&self) -> impl Iterator<Item = usize> + Clone {
        self.iter()
            .filter_map(|scalar| Some(scalar.symbol()?.row as usize))
    }

    /// The site of all the elements, if they have the same one.
    pub fn site(&self) -> Option<SiteId> {
        match self {
            Column::Uniform { scalar, .. } => scalar.symbol().map(|symbol| symbol.site),
            Column::Run {
                first: Symbol { site, .. },
                ..
            }
            | Column::Rows { site, .. } => Some(*site),
            _ => None,
        }
    }

    /// Every site that an element refers to, once.
    pub fn sites(&self) -> Vec<SiteId> {
        let Column::Mixed(scalars) = self else {
            return self.site().into_iter().collect();
        };
        let mut sites: Vec<_> = scalars
            .iter()
            .filter_map(|scalar| Some(scalar.symbol()?.site))
            .collect();
        sites.sort_unstable();
        sites.dedup();
        sites
    }

    pub fn is_data(&self) -> bool {
        !matches!(self, Column::Mixed(_)) && self.site().is_none()
    }

    pub fn is_contiguous(&self) -> bool {
        matches!(self, Column::Run { step: 1, .. })
    }

    /// The elements of an operand column at the rows that `rows` refers to.
    pub fn at(&self, rows: &Column) -> Column {
        match self {
            _ if rows.is_contiguous() && rows.len() == self.len() => self.clone(),
            Column::Uniform { scalar, .. } => Column::Uniform {
                scalar: *scalar,
                len: rows.len(),
            },
            _ => rows.rows().map(|row| self.get(row)).collect(),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, scalar: Scalar) {
        match (&mut *self, scalar.symbol()) {
            (Column::Uniform { scalar: same, len }, _) if *same == scalar => *len += 1,
            (Column::Run { first, step, len }, Some(next))
                if next.site == first.site
                    && i64::from(next.row) == i64::from(first.row) + *step * *len as i64 =>
            {
                *len += 1;
            }
            (Column::Rows { site, rows }, Some(next)) if next.site == *site => rows.push(next.row),
            (Column::Numbers(scalars), None) => Rc::make_mut(scalars).push(scalar),
            (Column::Mixed(scalars), _) => scalars.push(scalar),
            _ => *self = self.widened(scalar),
        }
    }

    /// With one more element, which does not fit the present representation.
    #[cold]
    fn widened(&self, scalar: Scalar) -> Column {
        let all = || self.iter().chain([scalar]);
        match (self.len(), scalar.symbol()) {
            (0, _) => Column::Uniform { scalar, len: 1 },
            (_, None) if self.is_data() => Column::Numbers(Rc::new(all().collect())),
            (len, Some(next)) if self.site() == Some(next.site) => match self.get(0).symbol() {
                Some(first) if len == 1 => Column::Run {
                    first,
                    step: i64::from(next.row) - i64::from(first.row),
                    len: 2,
                },
                _ => Column::Rows {
                    site: next.site,
                    rows: all().filter_map(|x| Some(x.symbol()?.row)).collect(),
                },
            },
            _ => Column::Mixed(all().collect()),
        }
    }
}

impl FromIterator<Scalar> for Column {
    fn from_iter<I: IntoIterator<Item = Scalar>>(scalars: I) -> Self {
        let mut column = Column::Empty;
        scalars.into_iter().for_each(|scalar| column.push(scalar));
        column
    }
}
