//! The shader preprocessor.
//!
//! | Line | Meaning |
//! |---|---|
//! | `#include path` | the file under `shaders/`, once |
//! | `#if NAME` or `#if !NAME`, `#else`, `#endif` | tests a constant against zero; of several, all have to hold |
//! | `#for i N`, `#endfor` | repeats the body with `$i` from 0 to N − 1; N is a number or a constant |
//! | `#loop i N`, `#endfor` | the same, but under `FXC` a real loop if N is above 2; `$i` is then a variable, so a name made from it is known only inside the body |
//! | `enable extension;` | moves to the top |
//! | `var<storage…> name` or `var<uniform> name` | takes the next binding of group 0 |

use std::fmt::Write;

use super::sources::source;

/// Threads in every workgroup, and so the queries in a tile.
pub const GROUP_SIZE: u32 = 128;

/// Workgroups in one row of a dispatch. WebGPU guarantees 65,535 rows, and short ones waste less.
pub const ROW_OF_GROUPS: u32 = 1 << 10;

/// A shader file and the constants that specialise it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub path: &'static str,
    /// A file that defines what `path` leaves open.
    companion: Option<&'static str>,
    /// WGSL that a measure holds itself.
    definitions: Vec<Definitions>,
    constants: Vec<(&'static str, u32)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Definitions(&'static str);

/// The first line of a file says what it defines.
impl std::fmt::Debug for Definitions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.lines().next().unwrap_or_default())
    }
}

/// One line, without the three constants that all variants share.
#[cfg(test)]
impl std::fmt::Display for Variant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.path)?;
        self.constants[3..].iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
        self.companion.iter().try_for_each(|path| write!(f, " with {path}"))?;
        self.definitions.iter().try_for_each(|definitions| write!(f, " {definitions:?}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Uniform,
    Read,
    ReadWrite,
}

#[derive(Default)]
pub struct Composed {
    pub wgsl: String,
    pub bindings: Vec<(String, Access)>,
    pub included: Vec<String>,
}

impl Variant {
    pub fn of(path: &'static str) -> Self {
        Self {
            path,
            companion: None,
            definitions: Vec::new(),
            constants: vec![
                ("GROUP_SIZE", GROUP_SIZE),
                ("ROW_OF_GROUPS", ROW_OF_GROUPS),
                ("FXC", 0),
            ],
        }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<u32>) -> Self {
        self.constants.push((name, value.into()));
        self
    }

    /// The form for FXC, DX12's default compiler, whose time grows much faster than a kernel's length.
    pub fn for_fxc(mut self) -> Self {
        self.constants.iter_mut().filter(|(name, _)| *name == "FXC").for_each(|(_, it)| *it = 1);
        self
    }

    pub fn with_file(self, path: &'static str) -> Self {
        Self { companion: Some(path), ..self }
    }

    pub fn with_definitions(mut self, wgsl: &'static str) -> Self {
        self.definitions.push(Definitions(wgsl));
        self
    }

    /// Panics on a malformed file: the files are part of the crate, and the tests compose each.
    pub fn compose(&self) -> Composed {
        let mut composed = Composed::default();
        for (name, value) in &self.constants {
            _ = writeln!(composed.wgsl, "const {name}: u32 = {value}u;");
        }
        for Definitions(wgsl) in &self.definitions {
            self.expand(&wgsl.lines().map(str::to_owned).collect::<Vec<_>>(), &mut composed);
        }
        for path in self.companion.into_iter().chain([self.path]) {
            self.include(path, &mut composed);
        }
        composed
    }

    /// The text for a caller's shader. It binds in `group`, and each name that is not public gets
    /// a prefix of its file's, so that it clashes with nothing.
    pub fn compose_for_caller(&self, group: u32) -> String {
        let wgsl = self.compose().wgsl.replace("@group(0)", &format!("@group({group})"));
        let code =
            wgsl.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with("//"));
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let declared = |line: &'_ str| {
            let rest =
                ["fn ", "struct ", "const "].iter().find_map(|keyword| line.strip_prefix(keyword));
            let rest = rest
                .or_else(|| line.strip_prefix("@group")?.split_once("> ").map(|(_, rest)| rest))?;
            let name = rest.split(|c| !is_word(c)).next()?;
            (!name.to_lowercase().starts_with("simjoin")).then(|| name.to_owned())
        };
        let private: Vec<String> = code.clone().filter_map(declared).collect();
        let prefix = format!("simjoin_{}_", self.path.trim_end_matches(".wgsl").replace('/', "_"));
        let mut text = String::new();
        for line in code {
            for piece in line.split_inclusive(|c| !is_word(c)) {
                let word = piece.trim_end_matches(|c| !is_word(c));
                text.extend([
                    if private.iter().any(|name| name == word) { &prefix } else { "" },
                    piece,
                ]);
            }
            text.push('\n');
        }
        text
    }

    fn include(&self, path: &str, composed: &mut Composed) {
        if !composed.included.iter().any(|included| included == path) {
            composed.included.push(path.to_owned());
            self.expand(&source(path).lines().map(str::to_owned).collect::<Vec<_>>(), composed);
        }
    }

    fn expand(&self, mut lines: &[String], composed: &mut Composed) {
        while let Some(line) = lines.split_off_first() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["#include", path] => self.include(path, composed),
                ["enable", _] => composed.wgsl.insert_str(0, &format!("{line}\n")),
                ["#if", ref conditions @ ..] => {
                    let (then, otherwise) = take_block(&mut lines);
                    let holds = conditions.iter().all(|condition| {
                        (self.value(condition.trim_start_matches('!')) != 0)
                            != condition.starts_with('!')
                    });
                    self.expand(if holds { then } else { otherwise }, composed);
                }
                ["#loop", name, count] if self.value("FXC") != 0 && self.value(count) > 2 => {
                    let [unsigned, plain] = [format!("${name}u"), format!("${name}")];
                    let fill = |line: &String| line.replace(&unsigned, name).replace(&plain, name);
                    let body: Vec<_> = take_block(&mut lines).0.iter().map(fill).collect();
                    let head =
                        format!("for (var {name} = loop_start(); {name} < {count}; {name}++) {{");
                    self.expand(&[&[head], &body[..], &["}".into()]].concat(), composed);
                }
                ["#for" | "#loop", name, count] => {
                    let (body, placeholder) = (take_block(&mut lines).0, format!("${name}"));
                    for step in 0..self.value(count) {
                        let fill = |line: &String| line.replace(&placeholder, &step.to_string());
                        self.expand(&body.iter().map(fill).collect::<Vec<_>>(), composed);
                    }
                }
                _ => composed.push_line(line),
            }
        }
    }

    fn value(&self, word: &str) -> u32 {
        let constant =
            self.constants.iter().find(|(name, _)| *name == word).map(|(_, value)| *value);
        constant.or(word.parse().ok()).unwrap_or_else(|| panic!("{} needs {word}", self.path))
    }
}

/// Takes the lines of the block just opened: those before its `#else`, and those after.
fn take_block<'l>(lines: &mut &'l [String]) -> (&'l [String], &'l [String]) {
    let (mut depth, mut divider) = (0, None);
    for (at, line) in lines.iter().enumerate() {
        match line.split_whitespace().next() {
            Some("#if" | "#for" | "#loop") => depth += 1,
            Some("#else") if depth == 0 => divider = Some(at),
            Some("#endif" | "#endfor") if depth > 0 => depth -= 1,
            Some("#endif" | "#endfor") => {
                let body = &lines[..at];
                *lines = &lines[at + 1..];
                return divider.map_or((body, &[]), |at| (&body[..at], &body[at + 1..]));
            }
            _ => {}
        }
    }
    panic!("a shader leaves a block open");
}

impl Composed {
    fn push_line(&mut self, line: &str) {
        let declarations = [
            ("var<uniform> ", Access::Uniform),
            ("var<storage> ", Access::Read),
            ("var<storage, read_write> ", Access::ReadWrite),
        ];
        for (prefix, access) in declarations {
            if let Some((name, _)) = line.strip_prefix(prefix).and_then(|rest| rest.split_once(':'))
            {
                _ = write!(self.wgsl, "@group(0) @binding({}) ", self.bindings.len());
                self.bindings.push((name.to_owned(), access));
            }
        }
        _ = writeln!(self.wgsl, "{line}");
    }
}
