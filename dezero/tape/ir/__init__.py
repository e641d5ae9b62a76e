"""The intermediate representation (IR), and the lowering of Function calls to it."""
