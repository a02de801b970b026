fn main() -> std::process::ExitCode {
    agentlogs::run()
}
