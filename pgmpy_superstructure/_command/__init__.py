"""The steps of `superstructure learn`. Only `settings`, `console` and `folder` are quick to import."""
