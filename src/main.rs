fn main() -> std::process::ExitCode {
    (gleaner::cli::main() as u8).into()
}
