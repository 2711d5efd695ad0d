//! Lets the servers take flags as Go programs do, since those whose place they take are written in
//! Go: any flag with one dash or two, and a switch as `-name=true` or `-name=false`.

use std::ffi::OsString;

use clap::Command;

const SERVERS: [&str; 2] = ["serve", "serve-file"];

/// Rewrites the program's arguments as clap wants them.
pub fn translate(program: &Command, arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = arguments.peekable();
    let mut output: Vec<_> = arguments.next().into_iter().collect();
    let name = arguments.next_if(|name| SERVERS.iter().any(|server| name == server));
    let command = name.as_ref().and_then(|name| program.find_subcommand(name));
    output.extend(name);
    while let Some(command) = command
        && let Some(argument) = arguments.next_if(|argument| argument != "--")
    {
        let flag =
            argument.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-')));
        let Some(flag) = flag else {
            output.push(argument);
            continue;
        };
        let (name, value) = flag.split_once('=').map_or((flag, None), |it| (it.0, Some(it.1)));
        let known = command.get_arguments().find(|known| {
            known.get_long() == Some(name)
                || known.get_short().is_some_and(|it| name.chars().eq([it]))
        });
        let long = known.and_then(|known| known.get_long()).unwrap_or(if name == "h" {
            "help"
        } else {
            name
        });
        let takes_value = known.is_some_and(|known| known.get_action().takes_values());
        let mut written = OsString::from(format!("--{long}"));
        match (takes_value, value) {
            (false, Some("false" | "0")) if known.is_some() => continue,
            (false, None | Some("true" | "1")) => {}
            (_, value) => {
                let value = value.map(OsString::from).or_else(|| arguments.next());
                written.extend(value.into_iter().flat_map(|value| ["=".into(), value]));
            }
        }
        output.push(written);
    }
    output.extend(arguments);
    output
}
