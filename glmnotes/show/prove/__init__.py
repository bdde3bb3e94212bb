"""The checker behind `derive`: it proves a claim, finds a counterexample, or says it cannot."""
