//! Every shader variant is valid, translates for every back end, and
//! lays its structs out as Rust does. None of this needs an adapter.

use std::collections::{BTreeSet, HashSet};

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Handle, Module, Type, TypeInner};

use crate::api::interop::accessors::{RowCount, rows_variant, visit_variant};
use crate::candidates::metric::{lc, measurer, sss};
use crate::candidates::packed::{PackedUniform, scout, signatures};
use crate::candidates::vectors::curve::{Curve, CurveAxis};
use crate::candidates::vectors::device::{comparison, grid_build, sketch, tiles, tree};
use crate::candidates::vectors::nearest::bags::kernels as bags;
use crate::candidates::vectors::nearest::term::Term;
use crate::candidates::vectors::nearest::{device_sums, on_gpu};
use crate::candidates::vectors::panel::TileShape;
use crate::candidates::vectors::radius::on_gpu::BinsUniform;
use crate::candidates::vectors::radius::stretches_on_gpu;
use crate::candidates::vectors::sketch::SketchingUniform;
use crate::candidates::vectors::{frames, metric_space};
use crate::candidates::{pipeline, postings, prefixes, segments};
use crate::data::vectors::device_source;
use crate::data::vectors::norm::Norm;
use crate::exec::sink::{BatchUniform, Detail, Run, Survivors};
use crate::exec::{WorkItem, tile_costs};
use crate::gpu::Status;
use crate::gpu::compose::Variant;
use crate::gpu::matrices::MatrixUnits;
use crate::gpu::primitives::{radix_sort, scan};
use crate::gpu::sources::SOURCES;
use crate::gpu::structs::StructLayout;
use crate::measures::REGISTRY;
use crate::measures::common::comparer::{Comparer, JoinInputs};
use crate::measures::common::definition::Comparison;
use crate::measures::common::edit_limit::EditLimit;
use crate::measures::common::edits::EditUniform;
use crate::measures::common::jaro::{JaroComparer, JaroUniform};
use crate::measures::common::jaro_limit::JaroLimit;
use crate::measures::common::margin::Margin;
use crate::measures::common::overlap_limit::OverlapLimit;
use crate::measures::common::overlaps::OverlapUniform;
use crate::measures::common::sparse::{CosineLimit, CosineUniform, SparseComparer};
use crate::outputs::sinks::{device_rows, full_rows, row_sort};
use crate::{AnyItems, Bits, Filter, ItemKind, Sets, SparseVectors, Strings, VerifyKernel};

const LAYOUTS: &[StructLayout] = &[
    Status::LAYOUT,
    scan::ScanSizes::LAYOUT,
    radix_sort::Sorting::LAYOUT,
    Run::LAYOUT,
    BatchUniform::LAYOUT,
    row_sort::RowRange::LAYOUT,
    row_sort::SortingStep::LAYOUT,
    WorkItem::LAYOUT,
    Margin::LAYOUT,
    grid_build::AxisUniform::LAYOUT,
    grid_build::GridUniform::LAYOUT,
    comparison::BlocksUniform::LAYOUT,
    BinsUniform::LAYOUT,
    stretches_on_gpu::StretchesUniform::LAYOUT,
    tile_costs::TileCost::LAYOUT,
    device_source::SourceUniform::LAYOUT,
    device_source::Facts::LAYOUT,
    frames::FrameUniform::LAYOUT,
    frames::FrameSizes::LAYOUT,
    frames::Report::LAYOUT,
    RowCount::LAYOUT,
    Survivors::LAYOUT,
    tiles::SketchesUniform::LAYOUT,
    on_gpu::NearestUniform::LAYOUT,
    on_gpu::Rounding::LAYOUT,
    device_sums::SummingUniform::LAYOUT,
    bags::Entry::LAYOUT,
    bags::Bag::LAYOUT,
    bags::RungUniform::LAYOUT,
    SketchingUniform::LAYOUT,
    Curve::LAYOUT,
    CurveAxis::LAYOUT,
    tree::Keying::LAYOUT,
    tree::Level::LAYOUT,
    full_rows::FullRows::LAYOUT,
    PackedUniform::LAYOUT,
    segments::device_build::TableChunk::LAYOUT,
    OverlapLimit::LAYOUT,
    OverlapUniform::LAYOUT,
    EditLimit::LAYOUT,
    EditUniform::LAYOUT,
    JaroLimit::LAYOUT,
    JaroUniform::LAYOUT,
    CosineLimit::LAYOUT,
    CosineUniform::LAYOUT,
    metric_space::MeasureUniform::LAYOUT,
];

const CALLER: &str = "
@group(0) @binding(0) var<storage, read_write> table: array<f32>;
// Names that the library uses too.
const GROUP_SIZE = 1u;
struct Frame { grid: u32 }

@compute @workgroup_size(GROUP_SIZE)
fn main() {
    var visit = simjoin_visit_point(simjoin_neighbor(simjoin_row_count(), simjoin_neighbor_count(simjoin_point_count())));
    if simjoin_row_is_short(0u) { visit = simjoin_visit_position(vec3f()); }
    while simjoin_next(&visit) { table[visit.id] = visit.distance + visit.offset.x; }
}";

pub fn kernels() -> Vec<Variant> {
    let mut all = vec![
        crate::exec::sink::sorting_variant(),
        crate::gpu::trial::variant(),
        device_rows::placing_variant(false),
        device_rows::placing_variant(true),
        full_rows::variant(false),
        full_rows::variant(true),
    ];
    all.extend(tree::variants());
    all.extend([Term::Product, Term::Square, Term::Magnitude].map(device_sums::variant));
    all.push(stretches_on_gpu::ids_variant());
    all.extend([scan::variants(), radix_sort::variants(), row_sort::variants()].concat());
    all.extend(
        grid_build::variants()
            .into_iter()
            .chain(device_source::variants())
            .chain((1..=3).flat_map(frames::variants)),
    );
    for (norm, quads) in
        Norm::ALL.into_iter().flat_map(|norm| (1..=5).map(move |quads| (norm, quads)))
    {
        for short_circuit in [false, true] {
            let comparison = comparison::RecordKernels { norm, quads, short_circuit };
            let grids = (1..=7.min(4 * quads as usize - 1)).map(|axes| comparison.on_grid(axes));
            all.extend(grids.clone().map(|[_, counting]| counting));
            all.extend(
                [1, 3, 7.min(4 * quads as usize - 1)]
                    .map(|axes| on_gpu::grid_variant(comparison, axes)),
            );
            for join in grids.map(|[join, _]| join).chain([comparison.refining()]) {
                all.extend(
                    [Detail::Total, Detail::Lengths, Detail::Ids]
                        .map(|detail| detail.specialise(join.clone())),
                );
            }
        }
        let comparison = comparison::RecordKernels { norm, quads, short_circuit: false };
        let lists =
            [(0, false), (1, false), (1, true), (10, false), (on_gpu::MOST_HELD_K as u32, true)];
        all.extend(lists.map(|(held_k, placed)| {
            on_gpu::tree_variant(comparison, held_k, held_k != 10, placed)
        }));
        for scan in [1, 100].map(bags::ScanShape::for_queries) {
            all.extend(bags::BagKernels::variants(norm, scan.variant(norm)));
        }
        all.push(sketch::variant(norm, TileShape::whole(Filter::Differences, 4, false)));
        all.push(Detail::Lengths.specialise(comparison.binning(3)));
        for (has_labels, detail) in
            [(false, Detail::Lengths), (false, Detail::Ids), (true, Detail::Ids)]
        {
            let [join, counting] =
                stretches_on_gpu::variants(comparison, quads as usize, has_labels);
            all.extend([detail.specialise(join), counting]);
        }
        all.extend(for_both_joins(tiles::f32_variant(norm, Filter::Differences)));
    }
    all.extend(for_both_joins(tiles::f32_variant(Norm::Euclidean, Filter::Products)));
    all.extend([16, 80].into_iter().map(tiles::bytes_variant).flat_map(for_both_joins));
    for filter in [Filter::Products, Filter::Matrices, Filter::Bytes] {
        let shapes = [false, true].map(|rotated| TileShape::whole(filter, 16, rotated));
        all.extend(shapes.map(|shape| sketch::variant(Norm::Euclidean, shape)));
    }
    all.extend([Filter::Products, Filter::Matrices].map(bags::MutualKernels::variants).concat());
    all.extend(packed_kernels());
    let mut seen = HashSet::new();
    all.retain(|variant| seen.insert(variant.clone()));
    all
}

fn packed_kernels() -> Vec<Variant> {
    let searching = |kernel: Variant| {
        [Detail::Total, Detail::Lengths, Detail::Ids]
            .map(|detail| detail.specialise(kernel.clone()))
    };
    let mut on_any = [lc::variant(), sss::variant()].map(searching).concat();
    on_any.push(measurer::variant());
    let mut scans = [1, 2, 4, 8].map(|it| searching(signatures::variant(it, false))).concat();
    scans.extend([1, 8].map(|it| Detail::Ids.specialise(signatures::variant(it, true))));
    let on_bits = [signatures::variant(3, false), signatures::variant(6, true), scout::variant(6)];
    let on_bits = on_bits.map(|kernel| Detail::Ids.specialise(kernel));
    let on_text = [signatures::sieving_variant(4), segments::pieces::variant()].map(searching);
    let [segments, counting] = segments::variants();
    let [keying, filling] = segments::device_build::variants();
    let on_edits = [&scans[..], &searching(segments), &[counting, keying], &on_any].concat();
    let mut on_tokens =
        [prefixes::variant(), pipeline::variant(VerifyKernel::PerQuery, 1)].to_vec();
    for kernel in [VerifyKernel::PerCandidate, VerifyKernel::Path] {
        on_tokens.extend([4, 32, 128].map(|team| pipeline::variant(kernel, team)));
    }

    let mut all = vec![filling];
    for kernel in on_any {
        all.extend(Norm::ALL.map(|norm| metric_space::complete(kernel.clone(), norm)));
    }
    for definition in REGISTRY {
        for right in items_of_each_shape(definition.items) {
            let (of_right, control) = Default::default();
            let inputs = JoinInputs { left: None, right, of_right, is_indexed: false, control };
            match &definition.comparison {
                Comparison::Geometry(_) => {}
                Comparison::Jaro => {
                    let comparer = JaroComparer::new(&inputs).unwrap();
                    let kernels = [1, 2, 4].map(|it| searching(signatures::variant(it, false)));
                    all.extend(kernels.concat().into_iter().map(|it| comparer.complete(it)));
                }
                Comparison::Sparse => {
                    let comparer = SparseComparer::new(&inputs).unwrap();
                    all.extend(searching(postings::variant()).map(|it| comparer.complete(it)));
                }
                Comparison::Edits(measure) => {
                    let comparer = measure.comparer(&inputs).unwrap();
                    let own = if definition.items == ItemKind::Bits {
                        &on_bits
                    } else {
                        on_text.as_flattened()
                    };
                    all.extend(on_edits.iter().chain(own).map(|it| comparer.complete(it.clone())));
                }
                Comparison::Overlap(measure) => {
                    let (comparer, mut kernels) =
                        (measure.comparer(&inputs).unwrap(), scans.clone());
                    if comparer.counter.ranked_tokens().is_some() {
                        kernels.extend(on_tokens.iter().cloned().flat_map(searching));
                    }
                    all.extend(kernels.into_iter().map(|kernel| comparer.complete(kernel)));
                }
            }
        }
    }
    all
}

/// Alphabets of these sizes take 1, 2 and 6 quads of planes.
fn items_of_each_shape(kind: ItemKind) -> Vec<AnyItems<'static>> {
    let alphabet = |len| Strings::shared([('\0'..).take(len).collect::<String>()]).unwrap().into();
    match kind {
        ItemKind::Vectors => Vec::new(),
        ItemKind::Strings => [4, 26, 1 << 20].map(alphabet).to_vec(),
        ItemKind::Bits => vec![Bits::new(&[1u64; 4], 4).unwrap().into()],
        ItemKind::Sets => vec![Sets::new(&[[1]]).unwrap().into()],
        ItemKind::SparseVectors => {
            vec![SparseVectors::from_csr(&[0, 1], &[0], &[1.0], 1).unwrap().into()]
        }
    }
}

fn for_both_joins(filter: Variant) -> [Variant; 2] {
    [false, true].map(|nearest| filter.clone().with("NEAREST", nearest))
}

/// Those of a device that `stores_quads`, as Vulkan's do, or does not, as Metal's.
pub fn matrix_kernels(stores_quads: bool) -> Vec<Variant> {
    let devices = [(16, [32, 32]), (16, [32, 64]), (8, [8, 8]), (8, [4, 64])];
    let of_device = |(side, subgroup)| {
        let units = MatrixUnits { side, subgroup, stores_quads, is_sound: Default::default() };
        [16, 64, 80, 128, 160, 256, 288]
            .into_iter()
            .flat_map(move |width| for_both_joins(tiles::matrices_variant(&units, width)))
    };
    devices.into_iter().flat_map(of_device).collect()
}

fn accessors() -> Vec<Variant> {
    (1..=3).map(visit_variant).chain([false, true].map(rows_variant)).collect()
}

pub fn validated(label: &str, wgsl: &str) -> (Module, ModuleInfo) {
    let module = naga::front::wgsl::parse_str(wgsl)
        .unwrap_or_else(|error| panic!("{label}: {}", error.emit_to_string(wgsl)));
    let for_matrices = Capabilities::COOPERATIVE_MATRIX
        | Capabilities::SHADER_FLOAT16
        | Capabilities::SUBGROUP
        | Capabilities::SUBGROUP_BARRIER;
    let capabilities =
        if label.contains("tile_matrices") { for_matrices } else { Capabilities::empty() };
    let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    (module, info.unwrap_or_else(|error| panic!("{label}: {}", error.emit_to_string(wgsl))))
}

fn translate(label: &str, wgsl: &str) {
    assert!(!wgsl.contains("(num_workgroups)"), "{label}");
    let (module, info) = validated(label, wgsl);
    assert!(!spv::write_vec(&module, &info, &Default::default(), None).expect(label).is_empty());

    let for_metal = msl::Options { lang_version: (2, 1), ..Default::default() };
    let (_, translated) =
        msl::write_string(&module, &info, &for_metal, &Default::default()).expect(label);
    assert!(translated.entry_point_names[0].is_ok(), "{label}");

    // Shader model 5.1 is what FXC compiles.
    let (for_dx12, pipeline) = (
        hlsl::Options { shader_model: hlsl::ShaderModel::V5_1, ..Default::default() },
        Default::default(),
    );
    let translated = hlsl::Writer::new(String::new(), &for_dx12, &pipeline)
        .write(&module, &info, None)
        .expect(label);
    assert!(translated.entry_point_names[0].is_ok(), "{label}");

    assert_fits(label, &module, 13 << 10);
}

fn assert_fits(label: &str, module: &Module, workgroup_bytes: u32) {
    let in_space = |wanted: fn(AddressSpace) -> bool| {
        module.global_variables.iter().filter(move |(_, it)| wanted(it.space))
    };
    let group_bytes: u32 = in_space(|space| space == AddressSpace::WorkGroup)
        .map(|(_, it)| size(module, it.ty).next_multiple_of(16))
        .sum();
    assert!(group_bytes <= workgroup_bytes, "{label}");
    assert!(
        in_space(|space| matches!(space, AddressSpace::Storage { .. })).count() <= 8,
        "{label}"
    );
    assert!(in_space(|space| space == AddressSpace::Uniform).count() <= 4, "{label}");
}

fn size(module: &Module, ty: Handle<Type>) -> u32 {
    module.types[ty].inner.size(module.to_ctx())
}

/// The name and WGSL of each shader that needs no optional feature, in the given `form`.
pub fn portable_shaders(form: fn(Variant) -> Variant) -> Vec<(String, String)> {
    let of_callers = [(1, false), (2, true), (3, true)].map(|(dimensions, recorded)| {
        let [visit, rows] = [visit_variant(dimensions), rows_variant(recorded)];
        let wgsl = visit.compose_for_caller(1) + &rows.compose_for_caller(2) + CALLER;
        (format!("{visit} and {rows} in a caller's shader"), wgsl)
    });
    kernels()
        .into_iter()
        .map(form)
        .map(|it| (it.to_string(), it.compose().wgsl))
        .chain(of_callers)
        .collect()
}

#[test]
fn every_variant_translates_to_spirv_msl_and_hlsl() {
    for (name, wgsl) in portable_shaders(std::convert::identity) {
        translate(&name, &wgsl);
    }
}

/// DX12 has no cooperative matrices in wgpu.
#[test]
fn every_matrix_variant_translates_to_spirv_or_msl() {
    for stores_quads in [true, false] {
        for variant in matrix_kernels(stores_quads) {
            let label = format!("{variant:?}");
            let (module, info) = validated(&label, &variant.compose().wgsl);
            assert_fits(&label, &module, crate::gpu::matrices::WORKGROUP_BYTES);
            if stores_quads {
                let options = spv::Options { lang_version: (1, 6), ..Default::default() };
                assert!(!spv::write_vec(&module, &info, &options, None).expect(&label).is_empty());
            } else {
                let options = msl::Options { lang_version: (2, 3), ..Default::default() };
                let (_, translated) =
                    msl::write_string(&module, &info, &options, &Default::default()).expect(&label);
                assert!(translated.entry_point_names[0].is_ok(), "{label}");
            }
        }
    }
}

#[test]
fn the_variants_cover_every_shader_file() {
    let included: BTreeSet<_> = kernels()
        .iter()
        .chain(&accessors())
        .chain(&matrix_kernels(true))
        .flat_map(|variant| variant.compose().included)
        .collect();
    assert_eq!(included, SOURCES.iter().map(|(path, _)| path.to_string()).collect());
}

fn compare_layouts(module: &Module, ty: Handle<Type>, compared: &mut BTreeSet<&'static str>) {
    match &module.types[ty].inner {
        TypeInner::Array { base, .. } => compare_layouts(module, *base, compared),
        TypeInner::Struct { members, span } => {
            let name = module.types[ty].name.as_deref().unwrap();
            let rust = LAYOUTS
                .iter()
                .find(|layout| layout.name == name)
                .unwrap_or_else(|| panic!("{name} has no twin"));
            let in_wgsl = members.iter().map(|it| {
                (it.name.as_deref().unwrap(), it.offset as usize, size(module, it.ty) as usize)
            });
            let in_rust =
                rust.fields.iter().copied().filter(|(name, ..)| !name.starts_with("padding"));
            assert_eq!(
                (in_wgsl.collect::<Vec<_>>(), *span as usize),
                (in_rust.collect(), rust.size),
                "{name}"
            );
            compared.insert(rust.name);
            members.iter().for_each(|member| compare_layouts(module, member.ty, compared));
        }
        _ => {}
    }
}

#[test]
fn every_bound_struct_has_the_layout_of_its_rust_twin() {
    let mut compared = BTreeSet::new();
    for variant in kernels().into_iter().chain(accessors()) {
        let (module, _) = validated(variant.path, &variant.compose().wgsl);
        for (_, variable) in
            module.global_variables.iter().filter(|(_, variable)| variable.binding.is_some())
        {
            compare_layouts(&module, variable.ty, &mut compared);
        }
    }
    assert_eq!(compared, LAYOUTS.iter().map(|layout| layout.name).collect());
}
