"""The Django site: pages, REST API, commands and jobs, built on `survey`, `scoring` and `models_ml`."""
