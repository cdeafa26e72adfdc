//! Shorthands for the policies' types and the guards' rules.
//!
//! `bindgen!` cannot add serde attributes, so the host declares the WIT types itself.
//! Wasmtime checks them against every component that is loaded.

/// A type that is read and written as JSON.
macro_rules! json_type {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        $item
    )*};
}

/// A type that is the same in JSON and in WIT, where it is a `record`, an `enum` or a `variant`.
macro_rules! wit_type {
    ($kind:ident $item:item) => {
        json_type! {
            #[derive(wasmtime::component::ComponentType, wasmtime::component::Lift, wasmtime::component::Lower)]
            #[component($kind)]
            $item
        }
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
            #[allow(missing_docs, reason = "the WIT describes each case")]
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

/// WIT records that only go into a plugin, and so may borrow from the snapshot.
macro_rules! wire_records {
    ($($item:item)*) => {$(
        #[derive(Debug, wasmtime::component::ComponentType, wasmtime::component::Lower)]
        #[component(record)]
        $item
    )*};
}

/// The violations among `rule: "what it demands" => "how to satisfy it"`. Each rule is a method of `$facts` that
/// returns whether it holds, or a [`Ruling`](crate::violation::Ruling) that names the objects at fault.
macro_rules! broken {
    ($prefix:literal, $facts:expr, { $($rule:ident: $demand:literal => $remedy:literal),* $(,)? }) => {{
        let mut broken = Vec::new();
        $(
            let ruling = $crate::violation::Ruling::from($facts.$rule());
            broken.extend(ruling.into_violation(concat!($prefix, ".", stringify!($rule)), $demand, $remedy));
        )*
        broken
    }};
}
