# Leaves libergode_r.a in src, where it is run. It takes a Rust target, or
# builds for this machine. ERGODE_R_LIBRARY may name one that is built already.
set -e

if [ -n "${ERGODE_R_LIBRARY:-}" ]; then
  cp "$ERGODE_R_LIBRARY" libergode_r.a
  exit
fi

PATH="$PATH:$HOME/.cargo/bin"
if ! cargo --version || ! rustc --version; then
  echo "Installing ergode needs Rust 1.95 or later, from https://rustup.rs." >&2
  exit 1
fi

# The folder rust links to the workspace, and `R CMD build` makes copies of the
# links. A checkout is used where it lies, since Git for Windows makes no links.
workspace=rust
[ ! -f ../../crates/ergode-r/Cargo.toml ] || workspace=../..
if [ ! -d "$workspace/crates" ]; then
  echo "This package lacks its Rust code. Install it from a checkout, with R CMD INSTALL r." >&2
  exit 1
fi

built=${CARGO_TARGET_DIR:-cargo}
cargo build --release --locked --package ergode-r \
  --manifest-path "$workspace/Cargo.toml" --target-dir "$built" ${1:+--target "$1"}
cp "$built/${1:-.}/release/libergode_r.a" .
