//! The checker and the simulator, against real components.

mod freedoms;
mod guards;
mod limits;
mod mistakes;
mod page;
mod plugins;
mod registry;
mod released;
mod scenarios;
mod setups;
mod sound;
mod variants;
