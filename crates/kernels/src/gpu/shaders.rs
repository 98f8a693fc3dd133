//! Puts the text of a shader together from the files in `shaders/`.

use crate::Format;

/// Threads in a barrier-free workgroup.
pub const WORKGROUP: usize = 64;
/// Workgroups in one row of a dispatch.
pub const GRID_WIDTH: usize = 4096;

macro_rules! wgsl {
    ($name:literal) => {
        include_str!(concat!("../../../../shaders/", $name, ".wgsl"))
    };
}

/// A file of `shaders/`, and what it is specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shader {
    Adam,
    Add,
    Attention { in_quads: bool },
    Embed { format: Format },
    Head,
    Lora,
    Matmul { format: Format, backward: bool },
    MatmulTiled { format: Format, backward: bool },
    Matvec { format: Format, rows: usize },
    Pool,
    RmsNorm,
    Rows,
    Sample,
    Squares,
    SwiGlu,
}

/// A function of a shader, and how many threads share each of its items. A team of one needs no barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub shader: Shader,
    pub function: &'static str,
    pub team: usize,
}

type Constants = Vec<(&'static str, usize)>;

impl Shader {
    pub fn barrier_free(self, function: &'static str) -> Kernel {
        Kernel { shader: self, function, team: 1 }
    }

    fn parts(self) -> (Vec<&'static str>, Constants) {
        let unpack = |format| match format {
            Format::Bf16 => wgsl!("lib/bf16"),
            Format::F16 => wgsl!("lib/f16"),
            Format::F32 => wgsl!("lib/f32"),
        };
        let product = |format, file| vec![unpack(format), wgsl!("lib/product"), file];
        let direction = |backward| vec![("BACKWARD", usize::from(backward))];
        let plain = |file| (vec![file], vec![]);
        match self {
            Shader::Adam => plain(wgsl!("adam")),
            Shader::Add => plain(wgsl!("add")),
            Shader::Attention { in_quads } => {
                let pieces = if in_quads { wgsl!("lib/quad_pieces") } else { wgsl!("lib/scalar_pieces") };
                (vec![pieces, wgsl!("rotary"), wgsl!("attention")], vec![])
            }
            Shader::Embed { format } => (vec![unpack(format), wgsl!("embed")], vec![]),
            Shader::Head => plain(wgsl!("head")),
            Shader::Lora => plain(wgsl!("lora")),
            Shader::Matmul { format, backward } => (product(format, wgsl!("matmul")), direction(backward)),
            Shader::MatmulTiled { format, backward } => (product(format, wgsl!("matmul_tiled")), direction(backward)),
            Shader::Matvec { format, rows } => {
                (product(format, wgsl!("matvec")), vec![("BACKWARD", 0), ("ROWS", rows)])
            }
            Shader::Pool => plain(wgsl!("pool")),
            Shader::RmsNorm => plain(wgsl!("rmsnorm")),
            Shader::Rows => plain(wgsl!("rows")),
            Shader::Sample => plain(wgsl!("sample")),
            Shader::Squares => plain(wgsl!("squares")),
            Shader::SwiGlu => plain(wgsl!("swiglu")),
        }
    }
}

impl Kernel {
    pub fn workgroups(&self, items: usize) -> usize {
        if self.team == 1 { items.div_ceil(WORKGROUP) } else { items }
    }

    pub fn source(&self) -> String {
        let (files, mut constants) = self.shader.parts();
        constants.extend([("TEAM", self.team), ("WORKGROUP", WORKGROUP), ("GRID_WIDTH", GRID_WIDTH)]);
        let form = if self.team == 1 { wgsl!("lib/barrier_free") } else { wgsl!("lib/cooperative") };

        let mut source = format!("fn run(item: u32, lane: u32) {{ {}(item, lane); }}\n", self.function);
        for (name, value) in &constants {
            source += &format!("const {name} = {value}u;\n");
        }
        let lines: Vec<&str> = [wgsl!("lib/common"), form].into_iter().chain(files).flat_map(str::lines).collect();
        unroll(&lines, &constants, &mut source);
        source
    }
}

/// Writes out each loop `for (var i = 0u; i < N; i++)` whose `N` is a number or one of `constants`. An array stays in
/// registers only if all its indices are constant, and the guards that browsers put on loops stop drivers unrolling.
/// A loop written with `!=` is left alone.
fn unroll(mut lines: &[&str], constants: &Constants, source: &mut String) {
    while let Some((line, rest)) = lines.split_first() {
        lines = rest;
        let Some((indent, counter, count)) = counted_loop(line, constants) else {
            source.extend([line.trim_start(), "\n"]);
            continue;
        };
        let end = rest.iter().position(|line| line.strip_prefix(indent) == Some("}")).expect("a loop has an end");
        for value in 0..count {
            *source += &format!("{{ const {counter} = {value}u;\n");
            unroll(&rest[..end], constants, source);
            *source += "}\n";
        }
        lines = &rest[end + 1..];
    }
}

fn counted_loop<'a>(line: &'a str, constants: &Constants) -> Option<(&'a str, &'a str, usize)> {
    let (indent, header) = line.split_once("for (var ")?;
    let (counter, rest) = header.split_once(" = 0u; ")?;
    let bound = rest.strip_prefix(&format!("{counter} < "))?.strip_suffix(&format!("; {counter}++) {{"))?;
    let constant = constants.iter().find(|(name, _)| *name == bound).map(|(_, value)| *value);
    Some((indent, counter, constant.or_else(|| bound.strip_suffix('u')?.parse().ok())?))
}
