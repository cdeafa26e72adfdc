//! The checker and the simulator, against real components.

mod guards;
mod limits;
mod page;
mod plugins;
mod scenarios;
mod variants;
mod verdicts;
