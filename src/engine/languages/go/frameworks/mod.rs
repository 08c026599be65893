//! Go's web frameworks.

mod chi;
mod declarations;
mod echo;
mod fiber;
mod gin;
mod gorilla;
mod lower;
mod net_http;
mod standard;

use tree_sitter::Tree;

use crate::engine::routes::program::Program;
use crate::engine::routes::{Framework, WebStack};

pub struct Frameworks;

impl WebStack for Frameworks {
    fn lower(&self, tree: &Tree, source: &str) -> Program {
        lower::Go::new(source).program(tree.root_node())
    }

    fn unread_frameworks(&self) -> &'static [&'static str] {
        &[
            "github.com/astaxie/beego",
            "github.com/beego/beego",
            "github.com/cloudwego/hertz",
            "github.com/danielgtaylor/huma",
            "github.com/dimfeld/httptreemux",
            "github.com/emicklei/go-restful",
            "github.com/fasthttp/router",
            "github.com/go-fuego/fuego",
            "github.com/go-kratos/kratos",
            "github.com/go-martini/martini",
            "github.com/go-ozzo/ozzo-routing",
            "github.com/gobuffalo/buffalo",
            "github.com/gogf/gf",
            "github.com/grpc-ecosystem/grpc-gateway",
            "github.com/julienschmidt/httprouter",
            "github.com/kataras/iris",
            "github.com/prometheus/common/route",
            "github.com/revel/revel",
            "github.com/uptrace/bunrouter",
            "github.com/zeromicro/go-zero/rest",
            "goa.design/goa",
            "goji.io",
            "gopkg.in/macaron.v1",
        ]
    }

    fn frameworks(&self) -> &'static [&'static dyn Framework] {
        &[&standard::Standard, &net_http::NetHttp, &gin::Gin, &chi::Chi, &echo::Echo, &fiber::Fiber, &gorilla::Gorilla]
    }

    fn has_outside_methods(&self) -> bool {
        true
    }
}

/// The rest of a dotted name from a package, whose import path may end in a major version such as `/v5`.
fn name_in<'a>(package: &str, name: &'a str) -> Option<&'a str> {
    let (version, local) = name.strip_prefix(package)?.split_once('.')?;
    (version.len() <= "/v5".len()).then_some(local)
}
