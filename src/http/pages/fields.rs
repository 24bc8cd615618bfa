//! The fields of a query or of a form.

use url::form_urlencoded;

pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn parse(text: &str) -> Self {
        Self(form_urlencoded::parse(text.as_bytes()).into_owned().collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The library reads the first of several values too.
    pub fn first(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.retain(|(key, _)| key != name);
        self
    }

    /// The server answers at `/` as at `/mcp`, and the library knows it by the second name only.
    pub fn with_usual_resource(mut self, origin: &str) -> Self {
        for (_, resource) in self.0.iter_mut().filter(|(key, _)| key == "resource") {
            let path = resource.strip_prefix(origin).and_then(|rest| rest.split('?').next());
            if path.is_some_and(|path| matches!(path.trim_end_matches('/'), "" | "/mcp")) {
                *resource = format!("{origin}/mcp");
            }
        }
        self
    }

    pub fn encoded(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }
}
