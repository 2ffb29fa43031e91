"""The fuzzers' seeds, and the tests that replay them."""
