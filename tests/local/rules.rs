//! Providers, and the rules that decide what each target gets.
