//! Whether a phone number fits its country's numbering plan, going by its length and its first digit.

use std::collections::HashMap;
use std::sync::LazyLock;

/// By calling code and then by length, the digits that a national number can start with.
static PLANS: LazyLock<HashMap<String, HashMap<String, String>>> =
    LazyLock::new(|| crate::data::built_in!("phone-numbers"));

const NORTH_AMERICA: &str = "1";
const BRITAIN: &str = "44";
/// The ranges that Britain keeps for drama, and the digits that people type for an example.
const FICTIONAL: [&str; 4] = ["7700900", "2079460", "1632960", "1234567"];

/// A number with no calling code is taken to be British if it starts with a zero, and otherwise North American.
pub fn is_real(text: &[u8]) -> bool {
    let digits: String =
        text.iter().filter(|byte| byte.is_ascii_digit()).map(|&byte| char::from(byte)).collect();
    if FICTIONAL.iter().any(|range| digits.contains(range)) {
        return false;
    }
    match text.first() {
        Some(b'+') => {
            (1..=3).filter_map(|len| digits.split_at_checked(len)).any(|(code, rest)| fits(code, rest))
        }
        Some(b'0') => fits(BRITAIN, &digits),
        _ => fits(NORTH_AMERICA, &digits),
    }
}

fn fits(code: &str, national: &str) -> bool {
    let Some(plan) = PLANS.get(code) else { return false };
    if code == NORTH_AMERICA {
        // After the area code, no exchange starts with 0 or 1, and 555 is kept for fiction.
        return matches!(national.as_bytes(), [b'2'..=b'9', b'0'..=b'8', _, b'2'..=b'9', _, _, _, _, _, _])
            && &national[3..6] != "555";
    }
    // People keep the zero that is dialled within the country, as in `+44 (0)20 …`.
    [Some(national), national.strip_prefix('0')]
        .into_iter()
        .flatten()
        .any(|number| plan.get(&number.len().to_string()).is_some_and(|firsts| firsts.contains(&number[..1])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_must_fit_its_plan_and_be_no_example() {
        for number in [
            "+44 20 8366 4177",
            "+44 (0)20 8366 4177",
            "020 8366 4177",
            "(415) 823-3391",
            "+33 6 48 27 31 90",
        ] {
            assert!(is_real(number.as_bytes()), "{number}");
        }
        for number in
            ["+1 202 555 0143", "+1 415 123 3391", "+44 7700 900123", "+33 6 48 27 31", "+999 4827 3190", "+"]
        {
            assert!(!is_real(number.as_bytes()), "{number}");
        }
    }
}
