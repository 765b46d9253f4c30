//! A text id in the form that is quickest to hash and to compare.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use compact_str::CompactString;

/// The most bytes in a short label.
const SHORT: usize = 15;

/// Labels order as their bytes do. Each text has one form.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Label {
    /// Its bytes from the highest down, zeros, and its length.
    Short([u64; 2]),
    Long(Box<str>),
}

impl Label {
    #[inline]
    pub fn new(text: &str) -> Self {
        if text.len() > SHORT {
            return Self::Long(text.into());
        }
        // Words that were copied together through memory would stall the loads that follow.
        let pack = |bytes: &[u8]| match bytes.first_chunk() {
            Some(whole) => u64::from_be_bytes(*whole),
            None => bytes
                .iter()
                .rfold(0, |word, byte| word >> 8 | u64::from(*byte) << 56),
        };
        let (head, tail) = text.as_bytes().split_at(text.len().min(8));
        Self::Short([pack(head), pack(tail) | text.len() as u64])
    }

    pub fn text(&self) -> CompactString {
        match self {
            Self::Short(words) => {
                let bytes = words.map(u64::to_be_bytes);
                CompactString::from_utf8_lossy(&bytes.as_flattened()[..usize::from(words[1] as u8)])
            }
            Self::Long(text) => text.as_ref().into(),
        }
    }
}

impl Hash for Label {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Short([head, tail]) => (head, tail).hash(hasher),
            Self::Long(text) => text.hash(hasher),
        }
    }
}

impl Ord for Label {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Short(left), Self::Short(right)) => left.cmp(right),
            (Self::Long(left), Self::Long(right)) => left.cmp(right),
            (Self::Short(_), Self::Long(right)) => self.text().as_str().cmp(right),
            (Self::Long(left), Self::Short(_)) => left.as_ref().cmp(&other.text()),
        }
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::Label;

    #[test]
    fn labels_keep_their_text_and_its_order() {
        let texts = [
            "a",
            "a\0",
            "a\u{1}",
            "ab",
            "abcdefghijklmno",
            "abcdefghijklmnop",
            "b",
            "é",
        ];
        for left in texts {
            assert_eq!(Label::new(left).text(), left);
            for right in texts {
                assert_eq!(Label::new(left).cmp(&Label::new(right)), left.cmp(right));
            }
        }
    }
}
