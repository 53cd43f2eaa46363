//! Edges between numbered nodes, packed into two arrays.

#[derive(Default)]
pub struct Adjacency {
    starts: Vec<u32>,
    targets: Vec<u32>,
}

impl Adjacency {
    /// Each node's targets keep the order in which `edges` gives them.
    pub fn new(nodes: usize, edges: &[(u32, u32)]) -> Self {
        let mut starts = vec![0; nodes + 2];
        for (from, _) in edges {
            starts[*from as usize + 2] += 1;
        }
        for node in 2..starts.len() {
            starts[node] += starts[node - 1];
        }
        let mut targets = vec![0; edges.len()];
        for (from, to) in edges {
            let next = &mut starts[*from as usize + 1];
            targets[*next as usize] = *to;
            *next += 1;
        }
        starts.pop();
        Self { starts, targets }
    }

    pub fn of(&self, node: u32) -> &[u32] {
        &self.targets[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    pub fn nodes(&self) -> u32 {
        self.starts.len().saturating_sub(1) as u32
    }

    /// How many edges lead to each node.
    pub fn in_degrees(&self) -> Vec<u32> {
        let mut degrees = vec![0; self.nodes() as usize];
        self.targets.iter().for_each(|target| degrees[*target as usize] += 1);
        degrees
    }
}
