# Type checks for the systems that the tests do not run on. The Makefile includes this file.

# `rustup target add` installs each, and conda-forge has them as `rust-std-<target>`.
CHECKED_TARGETS ?= aarch64-apple-darwin aarch64-unknown-linux-gnu

.PHONY: check-targets

# A check links nothing, so `true` can stand in for the cross-compilers that the dependencies' C and C++ would need.
# What that leaves is of no use to a build, and so has a folder of its own.
check-targets:
	TARGET_CC=true TARGET_CXX=true TARGET_AR=true cargo check --locked --workspace --all-targets \
		--target-dir $(TARGET)/check-targets $(addprefix --target ,$(CHECKED_TARGETS))
