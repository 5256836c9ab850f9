//! Assertions that print both operands when they fail.

#![allow(unused_macros, reason = "each test crate uses a subset")]

/// Asserts that `actual.method(argument)` returns `expected`.
macro_rules! assert_method {
    ($actual:expr, $method:ident, $argument:expr, $expected:literal $(, $($context:tt)+)?) => {
        match (&$actual, $argument) {
            (actual, argument) => assert!(
                actual.$method(argument) == $expected,
                "expected {}({argument:?}) to be {} for {actual:?} {}",
                stringify!($method),
                $expected,
                String::new() $(+ &format!($($context)+))?
            ),
        }
    };
}

macro_rules! assert_contains {
    ($actual:expr, $part:expr $(, $($context:tt)+)?) => {
        assert_method!($actual, contains, $part, true $(, $($context)+)?)
    };
}

macro_rules! assert_not_contains {
    ($actual:expr, $part:expr $(, $($context:tt)+)?) => {
        assert_method!($actual, contains, $part, false $(, $($context)+)?)
    };
}

macro_rules! assert_starts_with {
    ($actual:expr, $prefix:expr $(, $($context:tt)+)?) => {
        assert_method!($actual, starts_with, $prefix, true $(, $($context)+)?)
    };
}

macro_rules! assert_ends_with {
    ($actual:expr, $suffix:expr $(, $($context:tt)+)?) => {
        assert_method!($actual, ends_with, $suffix, true $(, $($context)+)?)
    };
}
