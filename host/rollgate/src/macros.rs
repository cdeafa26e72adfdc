//! Shorthands for the contract's types and the guards' rules.
//!
//! `bindgen!` cannot add serde attributes, so the host declares the WIT types itself.
//! Wasmtime checks them against every component that is loaded.

macro_rules! wit_type {
    ($kind:ident $item:item) => {
        #[derive(
            Clone,
            Debug,
            PartialEq,
            Eq,
            Hash,
            serde::Serialize,
            serde::Deserialize,
            schemars::JsonSchema,
            wasmtime::component::ComponentType,
            wasmtime::component::Lift,
            wasmtime::component::Lower,
        )]
        #[component($kind)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        $item
    };
}

macro_rules! wit_records {
    ($($item:item)*) => { $(wit_type!(record $item);)* };
}

/// `Case = "name-in-wit"` for each case, in the contract's order.
macro_rules! wit_enums {
    ($($(#[$doc:meta])* $name:ident { $($(#[$case_doc:meta])* $case:ident = $wit:tt),* $(,)? })*) => {$(
        wit_type!(enum
            $(#[$doc])*
            #[derive(Copy, PartialOrd, Ord)]
            #[repr(u8)]
            pub enum $name { $($(#[$case_doc])* #[component(name = $wit)] $case),* }
        );

        impl std::fmt::Display for $name {
            /// As in JSON.
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}

/// The violations among `rule: "what it demands"`. Each rule is a method of `$facts` that says whether it holds.
macro_rules! broken {
    ($prefix:literal, $facts:expr, { $($rule:ident: $demand:literal),* $(,)? }) => {{
        let mut broken = Vec::new();
        $(if !$facts.$rule() {
            broken.push($crate::Violation::new(concat!($prefix, ".", stringify!($rule)), $demand));
        })*
        broken
    }};
}
