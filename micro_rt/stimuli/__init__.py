"""Test vectors, seeded or aimed at faults, and the measure of their strength."""
