//! The value of `--tune`.

use simjoin::{Filter, Tuning};

pub fn parse(text: &str) -> Result<Tuning, String> {
    text.split(',').try_fold(Tuning::new(), |tuning, setting| {
        let (name, value) = setting.split_once('=').ok_or("expected NAME=VALUE")?;
        let number = || value.parse().map_err(|_| format!("{name} takes a whole number"));
        let switch = || match value {
            "yes" => Ok(true),
            "no" => Ok(false),
            _ => Err(format!("{name} takes yes or no")),
        };
        Ok(match name {
            "grid-axes" => tuning.grid_axes(number()?),
            "reorder-axes" => tuning.reorder_axes(switch()?),
            "sort-cells" => tuning.sort_cells(switch()?),
            "short-circuit" => tuning.short_circuit(switch()?),
            "rotate" => tuning.rotate(switch()?),
            "directory-levels" => tuning.directory_levels(number()?),
            "directory-fanout" => tuning.directory_fanout(number()?),
            "filter" => tuning.filter(match value {
                "per-query" => Filter::PerQuery,
                "differences" => Filter::Differences,
                "products" => Filter::Products,
                "matrices" => Filter::Matrices,
                _ => return Err("filter takes per-query, differences, products or matrices".into()),
            }),
            _ => return Err(format!("no parameter is called `{name}`")),
        })
    })
}
