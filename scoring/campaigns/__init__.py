"""Finding attempts to move an area's score. docs/campaigns.md describes the tests."""
