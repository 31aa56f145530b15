//! Feeds the readers damaged files. They may refuse any, and must not panic or hang.
//! `SIMJOIN_FUZZ_ROUNDS` sets how many each gets.

use fastrand::Rng;

use super::bits::Packed;
use super::missing::Missing;
use super::selection::Selection;
use super::vectors::Numbers;
use super::{Rows, decoding, guarded, hashes, lines, npy, typed, vecs};

pub fn rounds() -> impl Iterator<Item = Rng> {
    let rounds =
        std::env::var("SIMJOIN_FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    (0..rounds).map(Rng::with_seed)
}

/// A few cuts, copies, changed bytes and inserted `pieces`.
pub fn damage(bytes: &[u8], pieces: &[&str], random: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..5) {
        let start = random.usize(..=bytes.len());
        let span = start..bytes.len().min(start + random.usize(..9));
        match random.u8(..6) {
            0 => drop(bytes.drain(span)),
            1 => drop(bytes.splice(start..start, bytes[span].to_vec())),
            2 => bytes[span].iter_mut().take(1).for_each(|byte| *byte = random.u8(..)),
            3 if random.u8(..4) == 0 => bytes.truncate(start),
            _ => drop(bytes.splice(start..start, pieces[random.usize(..pieces.len())].bytes())),
        }
    }
    bytes
}

#[test]
fn arrays_hold_no_more_than_their_bytes() {
    let header = "{'descr': '<f4', 'fortran_order': True, 'shape': (3, 2), }\n";
    let array =
        [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), &[1; 24]].concat();
    let rows = [[2, 0, 0, 0], [1; 4], [1; 4]].concat().repeat(3);
    let pieces = ["9", "99999999999", "0", ",", "(", "-", "u", ">", "\0\0\0", "\x7f"];
    let mut accepted = 0;
    for mut random in rounds() {
        let bytes = damage(&array, &pieces, &mut random);
        let size = random.bool().then_some(bytes.len() as u64);
        if let Ok(contents) = npy::read(&bytes[..], size, None) {
            assert!(contents.numbers.to_floats().len() <= bytes.len());
            accepted += 1;
        }
        let bytes = damage(&rows, &pieces, &mut random);
        if let Ok((values, Some(dimensions))) = vecs::read(&bytes, f32::from_le_bytes) {
            assert_eq!(4 * (values.len() + values.len() / dimensions), bytes.len());
            _ = Numbers::F32(values.into()).vectors(dimensions);
        }
    }
    assert!(accepted > 0);
}

#[test]
fn lines_keep_every_other_character() {
    let pieces = ["\r", "\n", "\r\n", "\u{feff}", "é", "0x", " "];
    let wide: Vec<u8> = "\u{feff}00ff\r\nfe01".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for mut random in rounds() {
        let seed = if random.bool() { &b"00ff\n0xFE01\r\n\nabcd"[..] } else { &wide };
        let bytes = damage(seed, &pieces, &mut random);
        let Ok(text) = decoding::decode(bytes, None, &mut Vec::new()) else { continue };
        let found: Vec<&str> = lines::lines(&text).collect();
        assert_eq!(
            found,
            text.replace("\r\n", "\n").replace('\r', "\n").lines().collect::<Vec<_>>()
        );
        if let Ok(Packed { bytes, row_bytes: Some(width) }) =
            hashes::parse(&found, &mut Rows::default())
        {
            assert_eq!(bytes.len(), width * found.len());
        }
    }
}

/// Changes one byte of a `file` of three rows at a time.
fn typed_table(file: &[u8], read: fn(Vec<u8>, Selection) -> Result<typed::Table, super::Problem>) {
    let columns = ["position".to_owned(), "x".to_owned()];
    let selection =
        Selection { columns: &columns, id_column: Some("name"), ..Selection::default() };
    let missing = Missing::default();
    assert!(read(file.to_vec(), selection).unwrap().vectors(missing).is_ok());
    for mut random in rounds().step_by(10) {
        let mut bytes = file.to_vec();
        bytes[random.usize(..file.len())] = random.u8(..);
        if let Ok(table) = guarded(|| read(bytes, selection)) {
            let rows = table.vectors(missing).map(|_| table.cells(missing).unwrap().len());
            assert_eq!(rows.unwrap_or(3), 3, "in a file of {} bytes", file.len());
        }
    }
}

/// One test has all formats, since `guarded` swaps the process's one hook for panics.
#[test]
fn typed_tables() {
    typed_table(include_bytes!("../../../../tests/cli/files/places.parquet"), typed::parquet::read);
    typed_table(
        include_bytes!("../../../../tests/cli/files/points.feather"),
        |bytes, selection| typed::ipc::read(&bytes, selection),
    );
    typed_table(include_bytes!("../../../../tests/cli/files/points.npz"), |bytes, selection| {
        typed::npz::read(&bytes, selection)
    });
}
