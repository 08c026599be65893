//! Models the Go built-ins and standard library functions that routing code uses.

use std::rc::Rc;

use crate::engine::routes::program::Operator;
use crate::engine::routes::{Call, Framework, Machine, Value};

pub(super) struct Standard;

impl Framework for Standard {
    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let mut on_text = |method: &str| {
            machine.call_method(&call.at(0), &method.into(), Rc::new(Call::new(call.site, call.after(1).to_vec())))
        };
        Some(match name {
            "strings.TrimSuffix" => on_text("removesuffix"),
            "strings.TrimPrefix" => on_text("removeprefix"),
            "strings.TrimRight" => on_text("rstrip"),
            "strings.TrimLeft" => on_text("lstrip"),
            "strings.Trim" | "strings.TrimSpace" => on_text("strip"),
            "strings.ToLower" => on_text("lower"),
            "strings.ToUpper" => on_text("upper"),
            "strings.ReplaceAll" | "strings.Replace" => on_text("replace"),
            "strings.Join" => on_text("join"),
            "append" => {
                let added = machine.new_list(call.after(1).to_vec());
                machine.operate(Operator::Add, vec![call.at(0), added])
            }
            "make" | "string" => call.at(0),
            "new" => machine.instance_of(&call.at(0)),
            "fmt.Sprintf" => machine.operate(Operator::Format, call.positional.clone()),
            "path.Join" | "path/filepath.Join" => machine.join_paths(&call.positional),
            "flag.String" => call.at(1).guessed(),
            "cmp.Or" => machine.operate(Operator::Or, vec![call.at(0), call.at(1)]),
            _ => return None,
        })
    }
}
