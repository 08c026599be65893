//! A small shop: two endpoints, two requirements, two tests.

macro_rules! files {
    ($($path:literal),*) => { &[$(($path, include_str!(concat!("../../fixtures/app/shop/", $path)))),*] };
}

pub const SHOP: &[(&str, &str)] = files![
    ".github/sprag.yml",
    "project/requirements/checkout.md",
    "pytest.ini",
    "shop/__init__.py",
    "shop/api.py",
    "shop/prices.py",
    "tests/test_prices.py"
];

pub const PRICES: &str = "shop/prices.py";

/// The prices with the tax worked out in another way, on line 6.
pub fn tax(expression: &str) -> String {
    let (_, prices) = SHOP.iter().find(|(path, _)| *path == PRICES).unwrap();
    prices.replace("net + net * 20 // 100", expression)
}

pub const WRONG_TAX: &str = "net * 102 // 100";
