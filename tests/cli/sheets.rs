//! Keys, kept columns, rows without a match, and representatives.

use crate::Desk;

const OURS: &str = "id,name,zip,note\n007,Anna Berg,0150,\" padded \"\n008,Jon Lie,5003,=1+1\n009,,0150,-3.5\n010,Anna Berg,,x\n";
const THEIRS: &str =
    "name,postcode,=phone\nAnna Bergh,0150,+47 1\nAnna Berg,5003,2\nAnna Berg,,3\n";

fn customers() -> Desk {
    let desk = Desk::new();
    desk.put("ours.csv", OURS).put("theirs.csv", THEIRS);
    desk
}

const JOIN: &str =
    "strings ours.csv theirs.csv --columns name --max-distance 1 --by zip --right-by postcode";

#[test]
fn two_customer_files_become_one_sheet() {
    let desk = customers();
    desk.run(JOIN).prints("left,right\n0,0\n");
    let header = "left,right,id,name,zip,note,name_right,postcode,'=phone,distance\n";
    let rows = "0,0,007,Anna Berg,0150, padded ,Anna Bergh,0150,'+47 1,1.0\n\
                1,,008,Jon Lie,5003,'=1+1,,,,\n2,,009,,0150,-3.5,,,,\n3,,010,Anna Berg,,x,,,,\n";
    for more in ["", " --unordered", " -k 2"] {
        desk.run(&format!("{JOIN} --keep all --unmatched --distances{more}"))
            .prints(&format!("{header}{rows}"));
    }
    desk.run(&format!("{JOIN} --keep =phone,note --out-format jsonl"))
        .prints("{\"left\":0,\"right\":0,\"note\":\" padded \",\"=phone\":\"+47 1\"}\n");
}

#[test]
fn rows_without_a_match_keep_their_place() {
    let desk = Desk::new();
    desk.put("a", "zz\nab\n\nabc\nyy\n");
    desk.run("strings a --max-distance 1 --unmatched").prints("left,right\n0,\n1,3\n2,\n4,\n");
    desk.run("strings a --max-distance 1 -k 1 --unmatched --keep all")
        .prints("left,right,text,text_right\n0,,zz,\n1,3,ab,abc\n2,,,\n3,1,abc,ab\n4,,yy,\n");
    desk.put("points", "x,label,floor\n0,a,1\n0,b,2\n0.5,c,1\n");
    desk.run(
        "radius points --id-column label --by floor --radius 1 --unmatched --out-format jsonl",
    )
    .prints("{\"left\":\"a\",\"right\":\"c\"}\n{\"left\":\"b\",\"right\":null}\n");
}

#[test]
fn representatives_do_not_chain() {
    let desk = Desk::new();
    desk.put("a.csv", "word,n\na,01\nab,02\n,03\nabc,04\n");
    let join = "strings a.csv --columns word --max-distance 1";
    desk.run(&format!("{join} --groups")).prints("row,group\n0,0\n1,0\n2,2\n3,0\n");
    desk.run(&format!("{join} --representatives --keep n"))
        .prints("row,representative,n\n0,0,01\n1,0,02\n2,2,03\n3,3,04\n");
    desk.run(&format!("{join} --representatives -k 1"))
        .fails(2, "--representatives takes one input");
}

#[test]
fn an_index_keeps_its_keys() {
    let desk = customers();
    let save = "strings theirs.csv --columns name --max-distance 1 --save-index";
    desk.run(&format!("{save} keyed.sjx --by postcode")).prints("");
    desk.run(&format!("{save} plain.sjx")).prints("");
    let join = |index| {
        format!("strings ours.csv {index} --columns name --max-distance 1 --by zip --keep id")
    };
    desk.run(&join("keyed.sjx")).prints("left,right,id\n0,0,007\n");
    desk.run(&join("plain.sjx")).fails(1, "saved with --by");
}

#[test]
fn typed_cells_stay_typed_in_parquet() {
    let desk = Desk::new();
    desk.put("a.jsonl", "{\"w\":\"ab\",\"k\":1,\"ok\":true,\"v\":[1,2]}\n{\"w\":\"ab\",\"k\":1,\"ok\":null,\"v\":[3]}\n");
    let join = "strings a.jsonl --columns w --by k --max-distance 0 --keep k,ok,v";
    desk.run(join)
        .prints("left,right,k,ok,v,k_right,ok_right,v_right\n0,1,1,true,\"[1,2]\",1,,[3]\n");
    desk.run(&format!("{join} --out found.parquet")).prints("");
    desk.run("radius found.parquet --columns k --radius 0 --unmatched --keep k_right,ok,v --out-format jsonl").prints(
        "{\"left\":0,\"right\":null,\"k_right\":1,\"ok\":true,\"v\":[1,2],\"k_right_right\":null,\"ok_right\":null,\"v_right\":null}\n",
    );
}

#[test]
fn mistakes_name_their_cause() {
    let desk = customers();
    desk.run(&format!("{JOIN} --keep nome")).fails(1, "a column called `nome`");
    desk.run(&format!("{JOIN},name")).fails(2, "equally many columns");
    desk.run(&format!("{JOIN} --keep id --count")).fails(2, "cannot be used with");
    desk.run(&format!("{JOIN} --unmatched --out a.npy")).fails(2, "--unmatched");
    desk.run("strings ours.csv theirs.csv --columns name -k 1 --by zip").fails(1, "`zip`");
    desk.put("theirs.csv", THEIRS.replace("0150", "150"));
    desk.run(JOIN).warns("left,right\n", &["leading zeros"]);
}
