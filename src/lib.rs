mod decode;
mod detect;
mod finding;
