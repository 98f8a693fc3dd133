//! Puts the text of a shader together from the files in `shaders/`.

use super::Form;
use super::tuning::{LORA_QUADS, TILE_DEPTH, TILE_QUADS, TILE_TEAM, WORKGROUP};
use super::weights::Storage;
use crate::{Format, MAX_HEAD_DIM};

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
    Attention {
        in_quads: bool,
    },
    AttentionTiled,
    Embed {
        storage: Storage,
    },
    Head,
    Lora,
    Matmul {
        storage: Storage,
        backward: bool,
    },
    MatmulShares,
    /// Each lane sums `rows` rows. With `half`, the tile holds its weights as f16.
    MatmulTiled {
        storage: Storage,
        backward: bool,
        rows: usize,
        half: bool,
    },
    Matvec {
        storage: Storage,
        rows: usize,
    },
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
    pub subgroups: bool,
}

type Constants = Vec<(&'static str, usize)>;
type Parts = (Vec<&'static str>, Constants);

/// What reads such weights, and then `files`.
fn with_weights(storage: Storage, files: &[&'static str], constants: &[(&'static str, usize)]) -> Parts {
    let unpack: &[_] = match storage {
        Storage::Published(Format::Bf16) => &[wgsl!("lib/bf16"), wgsl!("lib/packs_16")],
        Storage::Published(Format::F16) => &[wgsl!("lib/f16"), wgsl!("lib/packs_16")],
        Storage::Published(Format::F32) => &[wgsl!("lib/packs_32")],
        Storage::Int8 => &[wgsl!("lib/packs_8")],
    };
    let own = [("PACK_QUADS", storage.pack_quads()), ("SCALED", usize::from(storage == Storage::Int8))];
    ([&[wgsl!("lib/weights")], unpack, files].concat(), [&own, constants].concat())
}

fn product(storage: Storage, backward: bool, files: &[&'static str], constants: &[(&'static str, usize)]) -> Parts {
    let constants = [&[("BACKWARD", usize::from(backward))], constants].concat();
    with_weights(storage, &[&[wgsl!("lib/product")], files].concat(), &constants)
}

impl Shader {
    pub fn barrier_free(self, function: &'static str) -> Kernel {
        Form::BarrierFree.kernel(self, function)
    }

    fn parts(self, subgroups: bool) -> Parts {
        let plain = |file| (vec![file], vec![]);
        match self {
            Shader::Adam => plain(wgsl!("adam")),
            Shader::Add => plain(wgsl!("add")),
            Shader::Attention { in_quads } => {
                let pieces = if in_quads { wgsl!("lib/quad_pieces") } else { wgsl!("lib/scalar_pieces") };
                (vec![pieces, wgsl!("rotary"), wgsl!("attention")], vec![])
            }
            Shader::AttentionTiled => {
                let (files, _) = Shader::Attention { in_quads: true }.parts(subgroups);
                ([&files[..], &[wgsl!("attention_tiled")]].concat(), vec![("MAX_HEAD_QUADS", MAX_HEAD_DIM / 4)])
            }
            Shader::Embed { storage } => with_weights(storage, &[wgsl!("embed")], &[]),
            Shader::Head => plain(wgsl!("head")),
            Shader::Lora => (vec![wgsl!("lora")], vec![("LORA_QUADS", LORA_QUADS)]),
            Shader::Matmul { storage, backward } => product(storage, backward, &[wgsl!("matmul")], &[]),
            Shader::MatmulShares => product(Storage::F32, false, &[wgsl!("matmul_shares")], &[]),
            Shader::MatmulTiled { storage, backward, rows, half } => {
                let held = if half { "alias Held = vec4<f16>;" } else { "alias Held = vec4f;" };
                let constants = [
                    ("ROWS", rows),
                    ("TILE_QUADS", TILE_QUADS),
                    ("TILE_DEPTH", TILE_DEPTH),
                    ("INPUT_LOADS", (rows * TILE_DEPTH).div_ceil(TILE_QUADS)),
                    ("PACK_LOADS", (4 * TILE_DEPTH * TILE_QUADS / storage.pack_quads()).div_ceil(TILE_TEAM)),
                ];
                product(storage, backward, &[held, wgsl!("matmul_tiled")], &constants)
            }
            Shader::Matvec { storage, rows } => {
                let files = [wgsl!("matvec"), if subgroups { wgsl!("matvec_subgroup") } else { "" }];
                let at_once = if rows == 1 { storage.pack_quads() } else { 1 };
                product(storage, false, &files, &[("ROWS", rows), ("QUADS_AT_ONCE", at_once)])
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

    fn uses_f16(&self) -> bool {
        matches!(self.shader, Shader::MatmulTiled { half: true, .. })
    }

    pub fn name(&self) -> String {
        let direction = |backward| if backward { " backward" } else { "" };
        let file = match self.shader {
            Shader::Matvec { storage, .. } => return format!("matvec {}", storage.name()),
            Shader::Matmul { storage, backward } | Shader::MatmulTiled { storage, backward, .. } => {
                return format!("matmul{} {}", direction(backward), storage.name());
            }
            Shader::MatmulShares => "matmul".into(),
            Shader::Attention { .. } | Shader::AttentionTiled => "attention".into(),
            Shader::Embed { .. } => "embed".into(),
            plain => format!("{plain:?}").to_lowercase(),
        };
        format!("{file} {}", self.function)
    }

    pub fn form_name(&self) -> &'static str {
        match self.team {
            1 => Form::BarrierFree,
            _ if self.subgroups || self.uses_f16() => Form::Extended,
            _ => Form::Cooperative,
        }
        .name(if self.subgroups { "subgroup" } else { "f16-tile" })
    }

    pub fn source(&self) -> String {
        let (files, mut constants) = self.shader.parts(self.subgroups);
        constants.extend([("TEAM", self.team), ("WORKGROUP", WORKGROUP), ("GRID_WIDTH", GRID_WIDTH)]);
        let form = match (self.team, self.subgroups) {
            (1, _) => [wgsl!("lib/barrier_free"), ""],
            (_, false) => [wgsl!("lib/cooperative"), wgsl!("lib/reduce_shared")],
            (_, true) => [wgsl!("lib/cooperative"), wgsl!("lib/reduce_subgroup")],
        };

        let mut source = String::new();
        // Browsers require this directive, and naga refuses it.
        if self.subgroups && cfg!(target_arch = "wasm32") {
            source += "enable subgroups;\n";
        }
        if self.uses_f16() {
            source += "enable f16;\n";
        }
        source += &format!("fn run(item: u32, lane: u32) {{ {}(item, lane); }}\n", self.function);
        for (name, value) in &constants {
            source += &format!("const {name} = {value}u;\n");
        }
        let files = [wgsl!("lib/common")].into_iter().chain(form).chain(files);
        unroll(&files.flat_map(str::lines).collect::<Vec<_>>(), &constants, &mut source);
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
