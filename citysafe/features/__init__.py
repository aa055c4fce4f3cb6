"""A folder for each feature. `citysafe.config.features` lists them, and finds what each declares."""
