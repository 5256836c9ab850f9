//! The `sitefold` command.

/// It backs large tables with huge pages, which spares most page faults and address translations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sitefold::cli::main(std::env::args_os()).into()
}
