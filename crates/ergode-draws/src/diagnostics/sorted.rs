//! Draws in order, each with the place that it came from.

use std::hint::select_unpredictable;

use super::vector;

/// The quantiles that a summary would give, at any probabilities from 0 to 1.
/// They are NaN if a value is, or there are none.
pub fn quantiles(values: &[f64], probabilities: &[f64]) -> Vec<f64> {
    if values.is_empty() || values.iter().any(|value| value.is_nan()) {
        return vec![f64::NAN; probabilities.len()];
    }
    // Adding zero turns -0 into 0.
    let values: Vec<f64> = values.iter().map(|value| value + 0.0).collect();
    let mut sorted = Sorted::default();
    sorted.sort(&values, vector::bounds(&values));
    probabilities
        .iter()
        .map(|&probability| sorted.quantile(probability))
        .collect()
}

#[derive(Default)]
pub(super) struct Sorted {
    pub values: Vec<f64>,
    /// The low half of each is its value's place. The high half is of use only
    /// to the sort.
    entries: Vec<u64>,
    spare_values: Vec<f64>,
    spare_entries: Vec<u64>,
    counts: Vec<u32>,
}

impl Sorted {
    /// Sorts values that lie within `bounds`, and of which none is NaN or -0.
    ///
    /// A radix sort orders them by a coarse key of two digits, each with about
    /// as many values as there are draws. Few draws then share a key, and those
    /// are compared.
    pub fn sort(&mut self, values: &[f64], [least, most]: [f64; 2]) {
        let Sorted {
            entries,
            spare_entries: spare,
            counts,
            ..
        } = self;
        let length = u32::try_from(values.len()).expect("a quantity has under 2^32 draws");
        let bits = length.max(1).ilog2().clamp(4, 16);
        entries.resize(values.len(), 0);
        spare.resize(values.len(), 0);
        if least > 0.0 {
            // Their bits are nearly their logarithms, which a skew doesn't
            // crowd together.
            let shift =
                ((most.to_bits() - least.to_bits()).max(1).ilog2() + 1).saturating_sub(2 * bits);
            vector::map(values, entries, move |value| {
                (value.to_bits() - least.to_bits()) >> shift << 32
            });
        } else {
            // Adding 2^52 leaves a whole number in the low bits. A range that
            // can't be scaled gives all one key.
            let scale = ((1_u64 << (2 * bits)) - 1) as f64 / (most - least);
            let key =
                move |value: f64| ((value - least) * scale + (1_u64 << 52) as f64).to_bits() << 32;
            vector::map(values, entries, move |value| {
                if scale.is_normal() { key(value) } else { 0 }
            });
        }

        let mask = (1_usize << bits) - 1;
        let low = |entry: u64| (entry >> 32) as usize & mask;
        let high = |entry: u64| (entry >> (32 + bits)) as usize & mask;
        counts.clear();
        counts.resize(2 << bits, 0);
        let (lows, highs) = counts.split_at_mut(1 << bits);
        for &entry in entries.iter() {
            lows[low(entry)] += 1;
            highs[high(entry)] += 1;
        }
        // Each count becomes the place where its digit starts.
        let mut low_start = 0;
        let mut high_start = 0;
        for (low, high) in lows.iter_mut().zip(&mut *highs) {
            low_start += std::mem::replace(low, low_start);
            high_start += std::mem::replace(high, high_start);
        }
        deal(
            (0..).zip(entries.iter()).map(|(place, key)| key | place),
            low,
            lows,
            spare,
        );
        deal(spare.iter().copied(), high, highs, entries);

        let value = |entry: &u64| values[*entry as u32 as usize];
        self.values.clear();
        self.values.extend(entries.iter().map(value));
        let mut done = 0;
        while let Some(offset) = self.values[done..]
            .windows(2)
            .position(|pair| pair[0] > pair[1])
        {
            let at = done + offset;
            let key = entries[done + offset] >> 32;
            let start = at
                - entries[..at]
                    .iter()
                    .rev()
                    .take_while(|&entry| entry >> 32 == key)
                    .count();
            done = at
                + entries[at..]
                    .iter()
                    .take_while(|&entry| entry >> 32 == key)
                    .count();
            entries[start..done].sort_unstable_by(|a, b| value(a).total_cmp(&value(b)));
            for (to, entry) in self.values[start..done].iter_mut().zip(&entries[start..]) {
                *to = value(entry);
            }
        }
    }

    pub fn places(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        self.entries.iter().map(|&entry| entry as u32 as usize)
    }

    /// Keeps those that came from the first `count` places.
    pub fn keep_first(&mut self, count: usize) {
        if count < self.values.len() {
            let mut places = self.entries.iter().map(|&entry| entry as u32 as usize);
            self.values.retain(|_| places.next() < Some(count));
            self.entries
                .retain(|&entry| (entry as u32 as usize) < count);
        }
    }

    /// Interpolates between order statistics, as R and NumPy do by default.
    pub fn quantile(&self, probability: f64) -> f64 {
        let place = probability * (self.values.len() - 1) as f64;
        let below = self.values[place.floor() as usize];
        let above = self.values[place.ceil() as usize];
        match above - below {
            gap if gap.is_finite() => below + gap * place.fract(),
            _ if below == above => below,
            _ => below * (1.0 - place.fract()) + above * place.fract(),
        }
    }

    /// Replaces an even number of values by their distances from the median, in
    /// order.
    pub fn fold(&mut self) {
        let Sorted {
            values,
            entries,
            spare_values: distances,
            spare_entries: spare,
            ..
        } = self;
        let length = values.len();
        let half = values.len() / 2;
        let median = values[half - 1].midpoint(values[half]);
        distances.resize(length, 0.0);
        vector::map(values, distances, move |value| (value - median).abs());
        std::mem::swap(entries, spare);
        entries.resize(length, 0);
        // The distances fall and then rise. They are merged from the middle and
        // from the ends at once, since each step has to wait for the one before
        // it.
        let values = &mut values[..];
        let entries = &mut entries[..length];
        let distances = &distances[..length];
        let spare = &spare[..length];
        let mut left = half - 1;
        let mut right = half;
        let mut first = 0;
        let mut last = length - 1;
        for (near, far) in (0..half).zip((0..length).rev()) {
            let is_right = distances[right].to_bits() <= distances[left].to_bits();
            let is_first = distances[first].to_bits() >= distances[last].to_bits();
            let nearest = select_unpredictable(is_right, right, left);
            let farthest = select_unpredictable(is_first, first, last);
            values[near] = distances[nearest];
            entries[near] = spare[nearest];
            values[far] = distances[farthest];
            entries[far] = spare[farthest];
            left = left.wrapping_sub(usize::from(!is_right));
            right += usize::from(is_right);
            first += usize::from(is_first);
            last -= usize::from(!is_first);
        }
    }
}

/// Puts each entry at the start of what is left for its digit.
#[inline(always)]
fn deal(
    entries: impl Iterator<Item = u64>,
    digit: impl Fn(u64) -> usize,
    starts: &mut [u32],
    dealt: &mut [u64],
) {
    for entry in entries {
        let start = &mut starts[digit(entry)];
        dealt[*start as usize] = entry;
        *start += 1;
    }
}

#[test]
fn quantiles_interpolate_between_order_statistics() {
    let found = quantiles(&[8.0, -0.0, 2.0, 4.0], &[0.0, 0.25, 0.5, 1.0]);
    assert_eq!(found, [0.0, 1.5, 3.0, 8.0]);
    assert_eq!(quantiles(&[7.0], &[0.3]), [7.0]);
    assert_eq!(
        quantiles(&[1.0, f64::INFINITY], &[0.0, 0.5]),
        [1.0, f64::INFINITY]
    );
    assert!(quantiles(&[1.0, f64::NAN], &[0.0])[0].is_nan());
    assert!(quantiles(&[], &[0.5])[0].is_nan());
}

#[test]
fn every_kind_of_spread_is_sorted_and_folded() {
    let noise = |index: u32| (f64::from(index) * 12.9898).sin();
    let kinds: [fn(f64) -> f64; 8] = [
        |x| x,
        |x| (700.0 * x).exp(),
        |x| (700.0 * x).exp() - 1.0,
        |x| (3.0 * x).floor(),
        |x| 1.0 + 1e-15 * x,
        |x| 1e-320 * x,
        |x| f64::MAX * x,
        |x| x.powi(-301),
    ];
    let mut sorted = Sorted::default();
    for (kind, length) in kinds
        .into_iter()
        .flat_map(|kind| [2, 6, 100, 5000].map(|length| (kind, length)))
    {
        let values: Vec<f64> = (1..=length).map(|index| kind(noise(index)) + 0.0).collect();
        let check = |sorted: &Sorted, values: &[f64]| {
            let mut places: Vec<_> = sorted.places().collect();
            assert!(
                sorted.values.is_sorted()
                    && places
                        .iter()
                        .map(|&place| values[place])
                        .eq(sorted.values.clone())
            );
            places.sort_unstable();
            assert!(places.into_iter().eq(0..values.len()));
        };
        sorted.sort(&values, vector::bounds(&values));
        check(&sorted, &values);
        let median = sorted.values[values.len() / 2 - 1].midpoint(sorted.values[values.len() / 2]);
        if median.is_finite() {
            sorted.fold();
            check(
                &sorted,
                &values
                    .iter()
                    .map(|value| (value - median).abs())
                    .collect::<Vec<_>>(),
            );
        }
    }
}
