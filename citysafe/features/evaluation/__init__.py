"""Planning a study, and comparing methods and models on its votes."""
