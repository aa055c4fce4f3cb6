"""The console's shell: access, accounts, form helpers, uploads and job cards."""
