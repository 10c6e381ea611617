//! Parses the tables of functions, and expands each row into its forms.

use crate::Abi;

const ROWS: &str = include_str!(concat!(env!("OUT_DIR"), "/functions.txt"));

const REQUEST: &str = "MPI_Request *request";

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub is_const: bool,
    /// The type without `const`, stars and brackets.
    pub base: String,
    pub stars: String,
    pub brackets: String,
    /// Whether the large-count form has another type here.
    pub varies: bool,
    pub is_checked: bool,
}

#[derive(Clone)]
pub struct Function {
    /// Without `MPI_`, but with any other prefix.
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// `None` for an error code.
    pub returns: Option<String>,
    pub only: Option<Abi>,
    pub is_large: bool,
    /// The Rust value of `form`, for a row that has several.
    pub form: Option<&'static str>,
    pub body: Option<String>,
}

impl Parameter {
    fn parse(text: &str, is_large: bool) -> Self {
        let text = text.trim();
        let (is_const, text) = text.strip_prefix("const ").map_or((false, text), |rest| (true, rest));
        let (bases, rest) = text.split_once(' ').unwrap_or_else(|| panic!("the parameter `{text}` has no name"));
        let (stars, rest) = rest.split_at(rest.len() - rest.trim_start_matches('*').len());
        let (name, brackets) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
        let (small, large) = bases.split_once('|').unwrap_or((bases, bases));
        Self {
            name: name.trim_start_matches('?').into(),
            is_const,
            base: if is_large { large } else { small }.into(),
            stars: stars.into(),
            brackets: brackets.into(),
            varies: small != large,
            is_checked: !name.starts_with('?'),
        }
    }

    /// As C declares it.
    pub fn declaration(&self) -> String {
        let Self { name, base, stars, brackets, .. } = self;
        // GCC warns of a constant such as MPI_STATUSES_IGNORE where it sees brackets.
        let (star, brackets) = if brackets == "[]" { ("*", "") } else { ("", brackets.as_str()) };
        format!("{}{base} {stars}{star}{name}{brackets}", if self.is_const { "const " } else { "" })
    }
}

impl Function {
    /// Whether it is only for MPICH's binding libraries, and not in the header.
    pub fn is_private(&self) -> bool {
        self.name.starts_with("MPI")
    }

    pub fn full_name(&self) -> String {
        if self.is_private() { self.name.clone() } else { format!("MPI_{}", self.name) }
    }

    /// The name of its entry point in librushmem.
    pub fn symbol(&self) -> String {
        format!("rushmem_mpi_{}{}", if self.only == Some(Abi::Standard) { "standard_" } else { "" }, self.name)
    }

    fn in_form(&self, name: String, form: &'static str, more: &[&str]) -> Self {
        let more = more.iter().map(|text| Parameter::parse(text, false));
        let parameters = self.parameters.iter().cloned().chain(more).collect();
        Self { name, parameters, form: Some(form), ..self.clone() }
    }

    fn forms(&self, persistent: &[&str]) -> Vec<Self> {
        let name = &self.name;
        vec![
            self.in_form(name.clone(), "Form::Blocking", &[]),
            self.in_form(format!("I{}", name.to_lowercase()), "Form::Immediate(request)", &[REQUEST]),
            self.in_form(format!("{name}_init"), "Form::Persistent(request)", persistent),
        ]
    }
}

fn expand(row: &str, is_large: bool) -> Vec<Function> {
    let parts = row.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(')')?)));
    let (name, (parameters, rest)) = parts.unwrap_or_else(|| panic!("the row `{row}` has no parameter list"));
    if is_large && !parameters.contains('|') {
        return Vec::new();
    }
    let (marks, body) = rest.split_once('=').map_or((rest, None), |(marks, body)| (marks, Some(body.trim().into())));
    let parameters = parameters.split_terminator(',').map(|text| Parameter::parse(text, is_large)).collect();
    let mut function =
        Function { name: name.into(), parameters, returns: None, only: None, is_large, form: None, body };
    function.only = function.is_private().then_some(Abi::Mpich);
    let (mut marks, mut persistent) = (marks.split_whitespace(), None);
    while let Some(mark) = marks.next() {
        match mark {
            "->" => function.returns = marks.next().map(Into::into),
            "+mpich" => function.only = Some(Abi::Mpich),
            "+standard" => function.only = Some(Abi::Standard),
            "+forms" => persistent = Some(&["MPI_Info info", REQUEST][..]),
            "+send_forms" => persistent = Some(&[REQUEST]),
            _ => panic!("{name} has the unknown mark `{mark}`"),
        }
    }
    let mut functions = persistent.map_or_else(|| vec![function.clone()], |more| function.forms(more));
    if is_large {
        functions.iter_mut().for_each(|function| function.name += "_c");
    }
    functions
}

/// Every form of every row.
pub fn functions() -> Vec<Function> {
    let mut rows: Vec<String> = Vec::new();
    for line in ROWS.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        match rows.last_mut() {
            Some(row) if line.starts_with(' ') => *row += &format!(" {}", line.trim()),
            _ => rows.push(line.into()),
        }
    }
    rows.iter().flat_map(|row| [expand(row, false), expand(row, true)]).flatten().collect()
}
